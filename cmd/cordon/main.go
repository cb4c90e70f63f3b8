// Command cordon vets and guards MCP servers.
package main

import (
	"os"

	"cordon/internal/cell"
	"cordon/internal/cli"
)

func main() {
	cell.Reexec()
	os.Exit(cli.Main())
}
