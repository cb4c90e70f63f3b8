package cli

import (
	"github.com/spf13/cobra"

	"cordon/internal/vet/evidence"
	"cordon/internal/vet/judge"
)

func reportCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "report RUN_DIR",
		Short: "Judge a run's recorded evidence again, and print it",
		Args:  wantArgs(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := output.check(); err != nil {
				return err
			}
			recorded, err := evidence.Load(args[0])
			if err != nil {
				return err
			}
			return output.show(judge.Judge(recorded, output.accept), recorded, args[0])
		},
	}
	output.register(cmd)
	return cmd
}
