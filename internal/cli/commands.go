package cli

import "github.com/spf13/cobra"

var commands = []func() *cobra.Command{
	rulesCommand,
	versionCommand,
}
