package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/config"
	"cordon/internal/container"
)

func buildCommand() *cobra.Command {
	options := container.BuildOptions{Log: os.Stderr}
	cmd := &cobra.Command{
		Use:   "build",
		Short: "Build the container image, with Node and Python in it, that CONTAINER_RUNTIME=docker uses",
		Args:  wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := container.Build(cmd.Context(), options)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), container.Image)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.Base, "base", "", "start from this Debian or Ubuntu `IMAGE` (default node:24-bookworm-slim)")
	cmd.Flags().StringVar(&options.Binary, "binary", "", "put the Linux build of cordon in `FILE` into the image (default: this one)")
	return cmd
}

// moveToContainer runs the whole command in the image when CONTAINER_RUNTIME says so. Commands that
// use the store go along with those that start cells, because SQLite's locks hold within one kernel.
func moveToContainer(cmd *cobra.Command, args []string) error {
	name, _, _ := strings.Cut(strings.TrimPrefix(cmd.CommandPath(), "cordon "), " ")
	if slices.Contains([]string{"version", "help", "completion", "__complete", "build", "rules", "report", "diff", "scan", "db"}, name) {
		return nil
	}
	// A .env counts only where the command itself would read it.
	from := config.Sources{DotEnv: name == "setup" || name == "batch"}
	if own, _ := splitArgs(cmd, args); name == "analyze" || name == "replay" && len(own) == 3 {
		from = config.Sources{DotEnv: true, Target: own[len(own)-1]}
	}
	from.EnvFile, _ = cmd.Flags().GetString("env-file")
	settings, err := config.Load(from)
	if err != nil || settings.Runtime != "docker" {
		return nil //nolint:nilerr // the command itself reports a bad setting
	}
	status, err := container.Run(cmd.Context(), settings, os.Args[1:])
	if err != nil {
		return err
	}
	return exitStatus(status)
}
