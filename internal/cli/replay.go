package cli

import (
	"github.com/spf13/cobra"

	"cordon/internal/config"
	"cordon/internal/vet"
	"cordon/internal/vet/report"
)

func replayCommand() *cobra.Command {
	var options vet.Options
	var format listFormat
	cmd := &cobra.Command{
		Use:   "replay RUN_DIR FINDING [TARGET] [-- SERVER_ARGS]",
		Short: "Repeat one finding's calls, on changed code if given",
		Long: `Repeat one finding's calls in a fresh sandbox. FINDING is an id such as F1, a fingerprint or a rule.
The target, its command, its arguments and its settings are those of the run, unless given.

Exit status: 0 the finding is gone; 1 it is still there; 2 bad usage, or cordon could not work;
3 the calls could not be made.`,
		Example: "  cordon replay reports/my-server-20261225-101500 F1 ./my-server",
		Args:    wantArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			own, server := splitArgs(cmd, args)
			if options.Args = server; len(own) == 3 {
				options.Target = own[2]
			}
			// Without a TARGET, the current folder may well be the one under examination.
			if options.Settings, err = loadSettings(cmd, config.Sources{DotEnv: options.Target != "", Target: options.Target}); err != nil {
				return err
			}
			progress := startProgress()
			options.Progress = progress.show
			replay, err := vet.Replay(cmd.Context(), own[0], own[1], options)
			if progress.stop(); err != nil {
				return err
			}
			return showReplay(cmd, replay, format.json)
		},
	}
	format.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.RunDir, "run-dir", "", "keep the new evidence in `DIR` (default: a new folder under reports/)")
	flags.StringVar(&options.Command, "command", "", "start the server with `COMMAND`, relative to its package")
	flags.StringArrayVarP(&options.Env, "env", "e", nil, "give the server a setting, as `NAME=VALUE`; repeatable")
	flags.StringArrayVar(&options.InstallHosts, "install-host", nil, "let install scripts reach this real `HOST`; repeatable")
	flags.DurationVar(&options.StartTimeout, "start-timeout", vet.DefaultStartTimeout, "time for the first answer, not counting the install")
	flags.DurationVar(&options.Timeout, "timeout", vet.DefaultTimeout, "time for the whole run")
	return cmd
}

func showReplay(cmd *cobra.Command, replay *report.Replay, asJSON bool) (err error) {
	if asJSON {
		err = printIndented(cmd, replay)
	} else {
		err = terminal().WriteReplay(cmd.OutOrStdout(), replay)
	}
	switch {
	case err != nil:
		return err
	case replay.State == report.Reproduced:
		return exitStatus(exitFindings)
	case replay.State == report.Untested:
		return exitStatus(exitIncomplete)
	}
	return nil
}
