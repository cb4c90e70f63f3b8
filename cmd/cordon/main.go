// Command cordon vets and guards MCP servers.
package main

import (
	"os"

	"cordon/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
