package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/config"
	"cordon/internal/finding"
	"cordon/internal/safetext"
	"cordon/internal/vet"
	"cordon/internal/vet/batch"
	"cordon/internal/vet/batch/queue"
)

// fleetFlags are shared by batch and worker.
type fleetFlags struct {
	queue    string
	parallel int
}

func (f *fleetFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.queue, "queue", "", "the PostgreSQL database at `URL` that holds the jobs")
	cmd.Flags().IntVarP(&f.parallel, "parallel", "j", batch.DefaultParallel(), "analyze `N` targets at once on this machine")
}

func (f *fleetFlags) analyzer(cmd *cobra.Command) (a batch.Analyzer, err error) {
	if f.parallel < 1 || f.parallel > 1000 {
		return a, usageError(cmd, errors.New("--parallel must be from 1 to 1000"))
	}
	a.EnvFile, _ = cmd.Flags().GetString("env-file")
	a.Settings, err = loadSettings(cmd, config.Sources{DotEnv: true})
	return a, err
}

func (f *fleetFlags) open(cmd *cobra.Command) (*queue.Queue, error) {
	return queue.Open(cmd.Context(), f.queue, func(text string) { printLines("queue:", text) })
}

type batchFlags struct {
	fleetFlags
	batch.Options
	formatName, file, failOnName, ignoreFile string
}

func batchCommand() *cobra.Command {
	var f batchFlags
	cmd := &cobra.Command{
		Use:   "batch LIST",
		Short: "Analyze a list of targets, on this machine or a fleet, and sum them up",
		Long: `Analyze a list of targets, on this machine or a fleet, and sum them up.

LIST has one target a line, followed by any flags of analyze and "-- SERVER_ARGS". The same command
resumes an interrupted batch, and skips what is unchanged.

Exit status: 0 nothing at or above --fail-on; 1 something is; 2 bad usage, or cordon could not
work; 3 a target failed or is incomplete.`,
		Args: wantArgs(1, 1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.Dir, "run-dir", "", "keep the run folders and the summary in `DIR` (default: reports/batch-LIST)")
	flags.DurationVar(&f.MaxAge, "max-age", batch.DefaultMaxAge, "analyze an unchanged target again after this long; 0 for always")
	flags.StringVar(&f.formatName, "format", "", "print the summary as text, json, csv or html (default text)")
	flags.StringVarP(&f.file, "output", "o", "", "write the summary to `FILE`; its extension picks the format")
	flags.StringVar(&f.failOnName, "fail-on", "high", "exit with 1 for a finding of this `SEVERITY` or above")
	flags.StringVar(&f.ignoreFile, "ignore", "", "accept the findings listed in `FILE`")
	flags.Duration("timeout", vet.DefaultTimeout, "time for each target")
	flags.Duration("start-timeout", vet.DefaultStartTimeout, "time for each server's first answer")
	flags.Uint64("seed", 0, "repeat the inputs of the runs with this seed")
	flags.String("with", "", "also run these installed scanners: trivy, osv-scanner, semgrep")
	return cmd
}

func (f *batchFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, errors.New("a server's arguments go on its line of the list"))
	}
	format, formatErr := batch.FormatFor(f.formatName, f.file)
	failOn, failOnErr := finding.ParseSeverity(f.failOnName)
	analyzer, settingsErr := f.analyzer(cmd)
	jobs, listErr := batch.ReadList(args[0])
	if err := cmp.Or(formatErr, failOnErr, settingsErr, listErr, f.complete(cmd, args[0])); err != nil {
		return err
	}
	f.Runner = batch.Local{Analyzer: analyzer, Parallel: f.parallel}
	if f.queue != "" {
		q, err := f.open(cmd)
		if err != nil {
			return err
		}
		defer q.Close()
		f.Runner = q
	}
	summary, err := batch.Run(cmd.Context(), jobs, f.Options)
	if err == nil {
		err = f.show(summary, format)
	}
	switch {
	case err != nil:
		return err
	case summary.Fails(failOn):
		return exitStatus(exitFindings)
	case !summary.Complete():
		return exitStatus(exitIncomplete)
	}
	return nil
}

// complete fills in the options that follow from the flags.
func (f *batchFlags) complete(cmd *cobra.Command, list string) (err error) {
	f.Dir = cmp.Or(f.Dir, filepath.Join("reports", "batch-"+strings.TrimSuffix(filepath.Base(list), filepath.Ext(list))))
	for _, name := range []string{"timeout", "start-timeout", "seed", "with"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			f.Flags = append(f.Flags, "--"+name+"="+flag.Value.String())
		}
	}
	f.Progress = func(finished, total int, row batch.Row) {
		note := ""
		if row.Unchanged {
			note = " (unchanged, skipped)"
		}
		fmt.Fprintf(os.Stderr, "[%d/%d] %s %s%s\n", finished, total, row.Verdict, safetext.Line(row.Target), note)
	}
	if err = prepareOutput(f.file); f.ignoreFile != "" && err == nil {
		if _, err = loadIgnore(f.ignoreFile); err == nil {
			f.Ignore, err = os.ReadFile(f.ignoreFile)
		}
	}
	return err
}

func (f *batchFlags) show(summary *batch.Summary, format batch.Format) error {
	if f.file == "" {
		return format.Write(summary, os.Stdout)
	}
	// The links in the file are relative to where it lies.
	linked := *summary
	from, _ := filepath.Abs(filepath.Dir(f.file))
	to, _ := filepath.Abs(summary.Dir)
	if linked.Dir = to; format.Name == "html" {
		linked.Dir, _ = filepath.Rel(from, to)
	}
	if err := writeOutput(f.file, func(w io.Writer) error { return format.Write(&linked, w) }); err != nil || f.formatName != "" {
		return err
	}
	return summary.Text(os.Stdout)
}

func workerCommand() *cobra.Command {
	var f fleetFlags
	cmd := &cobra.Command{
		Use:   "worker --queue URL",
		Short: "Analyze the targets that cordon batch --queue hands out, until stopped",
		Args:  wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			analyzer, err := f.analyzer(cmd)
			if err != nil {
				return err
			}
			if f.queue == "" {
				return usageError(cmd, errors.New("--queue is missing"))
			}
			q, err := f.open(cmd)
			if err != nil {
				return err
			}
			defer q.Close()
			return q.Work(cmd.Context(), analyzer, f.parallel)
		},
	}
	f.register(cmd)
	return cmd
}
