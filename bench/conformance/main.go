// Command conformance runs the official suite's server scenarios against servers directly, and then through
// serve. It exits with 1 if one passes directly but not through serve, unless exceptions.go says why.
// It needs Node 22 or later and the package registries.
//
//	go run ./bench/conformance
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/bench/internal/rig"
	"cordon/internal/mcp/wire"
)

const reference = "@modelcontextprotocol/server-everything"

var grants = []string{"--allow", "sampling", "--allow", "elicitation", "--allow", "roots"}

// A subject is a server, at one revision, on its own HTTP endpoint and under a policy.
type subject struct {
	name, revision string
	direct         *rig.Process
	policy         string
}

func main() {
	rig.Main(func(r *rig.Rig) bool {
		modules := r.NPM("@modelcontextprotocol/conformance@0.2.0-alpha.12", reference+"@2026.8.31")
		suite := suite{r, modules + "/@modelcontextprotocol/conformance/dist/index.js"}
		unexplained := 0
		for _, s := range subjects(r, modules) {
			direct := suite.run(s.direct.URL, s.revision)
			r.Add(s.name, s.policy, grants...)
			gateway := r.Serve()
			entrance := withToken(gateway)
			for _, path := range []string{"/mcp/" + s.name, "/mcp"} {
				fmt.Printf("%s, revision %s, at %s: ", s.name, s.revision, path)
				unexplained += compare(direct, suite.run(entrance.URL+path, s.revision), s.name, path)
			}
			gateway.Stop()
			entrance.Close()
			r.Run(r.Binary, "servers", "remove", s.name)
		}
		return unexplained == 0
	})
}

// subjects starts the Go SDK's conformance server, which has every tool that the suite calls, and the reference server.
func subjects(r *rig.Rig, modules string) (all []subject) {
	binary := r.Path("sdk", "server")
	r.Run("go", "build", "-o", binary, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	inCell := r.Vet("local", filepath.Dir(binary), "--command", "./server")
	for _, revision := range []string{wire.LastStateful, wire.Stateless} {
		port := rig.FreePort()
		direct := r.Listen(port, binary, "-http", "127.0.0.1:"+port, fmt.Sprint("-stateless=", revision == wire.Stateless))
		all = append(all, subject{"local", revision, direct, inCell}, subject{"remote", revision, direct, r.Vet("remote-"+revision, direct.URL)})
	}
	port := rig.FreePort()
	direct := r.Listen(port, "env", "PORT="+port, "node", "--import", rig.OnLoopback, modules+"/"+reference+"/dist/index.js", "streamableHttp")
	return append(all, subject{"everything", wire.LastStateful, direct, r.Vet("everything", "npm:"+reference+"@2026.8.31")})
}

// withToken adds the bearer token, which the suite cannot send, and changes nothing else, Host included.
func withToken(gateway *rig.Process) *httptest.Server {
	target := rig.Must(url.Parse(gateway.URL))
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Transport: &http.Transport{},
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = target.Scheme, target.Host
			request.Out.Header.Set("Authorization", "Bearer "+gateway.Token)
		},
	}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Otherwise a quick reply closes the body under the proxy, which then cuts that reply off.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, request)
	}))
}

type suite struct {
	*rig.Rig
	script string
}

// run returns, for each scenario of a revision, the message of its first failed check, or "" if it passed.
func (s suite) run(endpoint, revision string) map[string]string {
	folder := rig.Must(os.MkdirTemp(s.Dir, "results-"))
	_, err := s.Try("node", s.script, "server", "--url", endpoint, "--requirements", revision, "--output-dir", folder)
	failures := map[string]string{}
	for _, file := range rig.Must(filepath.Glob(folder + "/server-*/checks.json")) {
		var checks []struct{ ID, Status, ErrorMessage string }
		rig.Check(json.Unmarshal(rig.Must(os.ReadFile(file)), &checks))
		name := strings.TrimPrefix(filepath.Base(filepath.Dir(file)), "server-")
		name = name[:len(name)-len("-2006-01-02T15-04-05-000Z")]
		failures[name] = ""
		for _, check := range slices.Backward(checks) {
			if check.Status == "FAILURE" {
				failures[name] = check.ID + ": " + check.ErrorMessage
			}
		}
	}
	if len(failures) == 0 {
		rig.Check(fmt.Errorf("the suite ran no scenario: %w", err))
	}
	return failures
}

// compare prints what was lost on the way through serve, and counts the losses that have no reason.
func compare(direct, guarded map[string]string, server, path string) (unexplained int) {
	passed, lost := 0, []string{}
	for _, scenario := range slices.Sorted(maps.Keys(direct)) {
		if direct[scenario] != "" {
			continue
		}
		passed++
		failure, ran := guarded[scenario]
		if reason := excuse(server, path, scenario); failure != "" && reason != "" {
			lost = append(lost, "  exception "+scenario+": "+reason+"\n")
		} else if failure != "" || !ran {
			lost = append(lost, fmt.Sprintf("  FAILED %s: %.300s\n", scenario, failure))
			unexplained++
		}
	}
	fmt.Printf("%d of the %d scenarios that pass directly\n%s", passed-len(lost), passed, strings.Join(lost, ""))
	return unexplained
}
