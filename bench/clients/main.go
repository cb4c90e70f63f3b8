// Command clients has the official TypeScript and Python clients do real work with real guarded servers, through
// run and serve, with initialize and without. It needs Node 22 or later, Python, git and the package registries.
//
//	go run ./bench/clients
package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"

	"cordon/bench/internal/rig"
	"cordon/internal/mcp/wire"
)

var (
	//go:embed call.mjs
	typescriptClient []byte
	//go:embed call.py
	pythonClient []byte
)

// A way is one client, revision and command.
type way struct {
	client, revision, command string
	program                   []string
}

func main() {
	rig.Main(func(r *rig.Rig) bool {
		ways := allWays(r)
		site := startSite(r)
		defer site.Close()
		failed := 0
		for _, setUp := range []func(*rig.Rig, *service) task{writeFile, commit, remember, fetch, search} {
			t := setUp(r, site)
			for i, w := range ways {
				outcome := "ok"
				call := func(tool string, arguments fields) (string, error) { return w.call(r, site, t.server, tool, arguments) }
				if err := t.do(call, fmt.Sprint("mark", i)); err != nil {
					outcome = "FAILED: " + err.Error()
					failed++
				}
				fmt.Printf("%-8s %-10s %-10s %-5s %s\n", t.server, w.client, w.revision, w.command, outcome)
			}
			r.Run(r.Binary, "servers", "remove", t.server)
		}
		fmt.Println(failed, "failed")
		return failed == 0
	})
}

func allWays(r *rig.Rig) (ways []way) {
	r.NPM("@modelcontextprotocol/client@2.6.0")
	r.Run("python3", "-m", "venv", r.Path("python"))
	r.Run(r.Path("python", "bin", "pip"), "install", "--quiet", "mcp==2.4.1")
	rig.Check(os.WriteFile(r.Path("npm", "call.mjs"), typescriptClient, 0o600))
	rig.Check(os.WriteFile(r.Path("call.py"), pythonClient, 0o600))
	for _, revision := range []string{"legacy", wire.Stateless} {
		for _, command := range []string{"run", "serve"} {
			ways = append(ways,
				way{"typescript", revision, command, []string{"node", r.Path("npm", "call.mjs")}},
				way{"python", revision, command, []string{r.Path("python", "bin", "python"), r.Path("call.py")}})
		}
	}
	return ways
}

// call makes one call through a cordon of its own, so that each call follows a restart.
func (w way) call(r *rig.Rig, site *service, server, tool string, arguments fields) (string, error) {
	usual := r.Env
	r.Env = append(r.Env, "SSL_CERT_FILE="+site.certificateFile)
	defer func() { r.Env = usual }()
	plan := fields{"revision": w.revision, "command": []string{r.Binary, "run", server}, "url": "", "tool": tool, "arguments": arguments}
	if w.command == "serve" {
		gateway := r.Serve()
		defer gateway.Stop()
		plan["url"], plan["token"], plan["tool"] = gateway.URL, gateway.Token, server+"__"+tool
	}
	return r.Try(append(w.program, string(rig.Must(json.Marshal(plan))))...)
}
