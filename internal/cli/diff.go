package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/judge"
	"cordon/internal/vet/report"
)

func diffCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "diff OLD_RUN NEW_RUN",
		Short: "Show what changed between two runs",
		Long: "Show the findings, tools, text, hosts, files, programs and dependencies that differ between two run folders.\n" +
			"The exit status is 1 when a new finding is at or above --fail-on, and 3 when the new run is incomplete.",
		Args: wantArgs(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := output.check(); err != nil {
				return err
			}
			write := map[string]func(*report.Diff, io.Writer) error{
				"text": (*report.Diff).Text, "json": (*report.Diff).JSON, "markdown": (*report.Diff).Markdown,
			}[output.fileFormat.Name]
			if write == nil {
				return usageError(cmd, fmt.Errorf("a difference cannot be written as %s: use text, json or markdown", output.fileFormat.Name))
			}
			var runs [2]report.Run
			for i := range runs {
				recorded, err := evidence.Load(args[i])
				if err != nil {
					return err
				}
				runs[i] = report.Run{Report: judge.Judge(recorded, output.accept), Evidence: recorded}
			}
			diff := report.Compare(runs[0], runs[1])
			status := statusOf(&report.Report{Status: diff.New.Status, Findings: diff.NewFindings}, output.failOn)
			if output.file == "" {
				return cmp.Or(write(diff, os.Stdout), status)
			}
			return cmp.Or(writeOutput(output.file, func(w io.Writer) error { return write(diff, w) }), status)
		},
	}
	output.register(cmd)
	cmd.Flags().Lookup("format").Usage = "print the difference as text, json or markdown (default text)"
	cmd.Flags().Lookup("all").Hidden = true
	return cmd
}
