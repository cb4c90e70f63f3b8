//go:build linux

package faults

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"cordon/bench/internal/rig"
	"cordon/internal/mcp"
)

// A gateway is a running cordon serve.
type gateway struct {
	*process
	ctx        context.Context
	url, token string
}

// guard vets the server and adds it under each name. Its argument "tame" keeps the tools from acting while it is vetted.
func (t *trial) guard(callLimit string, tools []string, names ...string) {
	t.analyze(append([]string{"tame"}, tools...)...).expect(0)
	policy := t.policy(callLimit)
	for _, name := range names {
		t.cordon(append([]string{"servers", "add", name, policy, "--yes", "--"}, tools...)...).expect(0)
	}
}

// policy gives the policy of the last analysis, with another limit on each call and little storage.
func (t *trial) policy(callLimit string) string {
	limits := strings.NewReplacer("call: 1h", "call: "+callLimit, "storage: 16g", "storage: 256m")
	return t.write("policies/policy.yaml", limits.Replace(read(t.Path("run", "policy.yaml"))))
}

func (t *trial) serve() *gateway {
	g := &gateway{ctx: t.Context, token: strings.TrimSpace(t.cordon("token").expect(0).stdout.String())}
	g.process = t.cordon("serve", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
	return g
}

func (g *gateway) listening() bool { return strings.Contains(g.stdout.String(), "/mcp") }

// patient is a client that outlasts the gateway's own limit on a server's notifications.
var patient = mcp.Options{Limits: mcp.Limits{Unasked: 1 << 30}}

func (g *gateway) connect() (*mcp.Client, error) {
	await("serve listens", func() bool { return g.listening() || g.ended() })
	if _, err := fmt.Sscanf(g.stdout.String(), "gateway %s", &g.url); err != nil {
		return nil, fmt.Errorf("it does not listen: %s", g.process)
	}
	header := http.Header{"Authorization": {"Bearer " + g.token}}
	return mcp.Connect(g.ctx, mcp.HTTP(mcp.Endpoint{URL: g.url, Header: header, Client: &http.Client{Transport: &http.Transport{}}}), patient)
}

// call gives the answer of a tool, or the error, as text.
func call(ctx context.Context, client *mcp.Client, tool, text string) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := client.Call(ctx, "tools/call", map[string]any{"name": tool, "arguments": map[string]string{"text": text}})
	if err != nil {
		return err.Error()
	}
	return string(result)
}

// expect makes one call in a session of its own, and checks a part of the answer.
func (g *gateway) expect(tool, text, want string) string {
	client, err := g.connect()
	answer := fmt.Sprint(err)
	if err == nil {
		defer client.Close()
		answer = call(g.ctx, client, tool, text)
	}
	must(strings.Contains(answer, want), "%s answered %.500s, without %q: %s", tool, answer, want, g.process)
	return answer
}

// awaitAnswer calls until the answer comes, since a server that has failed is started again only after a pause.
func (g *gateway) awaitAnswer(tool, want string) {
	await(tool+" answers again", func() bool {
		time.Sleep(100 * time.Millisecond)
		return strings.Contains(g.expect(tool, "again", ""), want)
	})
}

func (t *trial) database() *sql.DB { return rig.Must(sql.Open("sqlite", t.Path("home", "cordon.db"))) }

func (t *trial) expectSoundDatabase() {
	db := t.database()
	defer db.Close()
	var verdict string
	rig.Check(db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	must(verdict == "ok", "the database is damaged: %s", verdict)
}
