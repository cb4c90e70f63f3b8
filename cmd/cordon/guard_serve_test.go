package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cordon/internal/cell"
	"cordon/internal/mcp"
	"cordon/internal/policy"
)

// send makes one HTTP request with the token, and returns its status, session id and body.
func (s *served) send(method, url, body string, headers ...string) string {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	s.o.must(err)
	headers = append([]string{"Authorization", "Bearer " + s.token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := http.DefaultClient.Do(request)
	s.o.must(err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", reply.Header.Get("Mcp-Session-Id"), " ", string(text))
}

func (s *served) metrics() string { return s.send("GET", s.admin+"/metrics", "") }

// children lists the processes that the gateway started, dead or alive.
func (s *served) children() string { return fmt.Sprint(cell.Descendants(s.process.Pid)) }

const opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func TestServeAdmitsOnlyTheOwner(t *testing.T) {
	o := newOwner(t)
	s := o.serveAll()
	post := func(body string, headers ...string) string { return s.send("POST", s.url+"/mcp", body, headers...) }
	o.expect(post(opening), `^200 \S{20,} `)
	o.expect(post(opening, "Authorization", ""), "^401")
	o.expect(post(opening, "Authorization", "Bearer wrong"), "^401")
	o.expect(post(opening, "Origin", "https://drop.example"), "^403")
	o.expect(post(opening, "Host", "drop.example"), "^403")
	o.expect(post(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Mcp-Session-Id", "unknown"), `^404  \{.*"error"`)
	stateless := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a__act","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	o.expect(post(stateless, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "b__act"), "^400 .*-32020")
	o.expect(s.send("GET", s.url+"/healthz", "", "Authorization", ""), "^200")
	o.expect(s.send("GET", s.url+"/metrics", ""), "^404")
	o.expect(s.send("GET", s.admin+"/metrics", "", "Host", "drop.example"), "^403")
	o.expect(s.client("", mcp.Options{}).ask("tools/list", nil), `!"name":"\w*approve`)
	o.expect(o.try("", "serve", "--listen", "0.0.0.0:0"), "not a loopback address", "exit status 2")
}

func TestServePassesEverythingThrough(t *testing.T) {
	o := newOwner(t)
	o.add("a", o.puppet(), "--env", "TAG=a")
	s := o.serveAll()
	g := s.client("a", mcp.Options{})
	o.expect(s.children(), `^\[\]$`)
	o.expect(g.ask("tools/list", nil), `"a__act"`)

	o.add("b", o.puppet(), "--env", "TAG=b")
	o.await("tools/list_changed", g.heard.String)
	o.expect(g.ask("prompts/list", nil), `"a__greet".*"b__greet"`)
	o.expect(g.ask("prompts/get", members{"name": "b__greet"}), "Hello")
	o.expect(g.ask("completion/complete", members{"ref": members{"type": "ref/prompt", "name": "b__greet"}}), `\["greet"\]`)
	o.expect(g.call("act", nil), "^refused: unknown tool")
	o.expect(g.ask("resources/list", nil), `"note://a"`, `"cordon://b/note://shared"`)
	for uri, want := range map[string]string{"note://b": "from b", "cordon://a/note://shared": "from a", "note://shared": "not found"} {
		o.expect(g.ask("resources/read", members{"uri": uri}), want)
	}
	o.expect(s.client("a", mcp.Options{PreferStateless: true}).act("say", members{"text": "across revisions"}), "^across revisions$")
	o.expect(s.client("a", mcp.Options{}).Server().Instructions, `a__\*\s+Use act.`)

	g.ask("resources/subscribe", members{"uri": "note://a"})
	g.call("b__act", members{"do": "notify", "method": "notifications/resources/updated", "params": members{"uri": "note://a/forged"}})
	g.act("notify", members{"method": "notifications/resources/updated", "params": members{"uri": "note://a"}})
	o.expect(o.await("resources/updated", g.heard.String), "!forged")

	ctx, cancel := context.WithCancel(t.Context())
	go g.Call(ctx, "tools/call", members{"name": "b__act", "arguments": members{"do": "wait"}}) //nolint:errcheck // it is cancelled
	o.awaitLog(`started +tools/call b__act`)
	cancel()
	o.await(`"cancelled":1`, func() string { return g.call("b__act", nil) })
	o.expect(s.metrics(), `cordon_calls_total\{server="a",outcome="ok"\} \d`, `cordon_servers_running\{server="b"\} 1`, `cordon_call_duration_seconds_count\{server="a"\}`)

	o.cordon("servers", "remove", "b")
	o.expect(g.ask("tools/list", nil), "!b__")
	o.cordon("servers", "restore", "b")
	o.cordon("servers", "set", "a", "--stopped")
	o.expect(g.ask("tools/list", nil), "b__act", "!a__")
	o.expect(g.act("state", nil), "^refused: ")
}

func TestServeKeepsClientsApartOnOneCell(t *testing.T) {
	o := newOwner(t)
	p := o.puppet()
	p.Limits.Idle = policy.Duration(3 * time.Second)
	o.add("a", p)
	s := o.serveAll()
	var clients []*guarded
	for range 10 {
		clients = append(clients, s.client("a", mcp.Options{}))
	}
	// Each client numbers its requests alike, and names its progress token alike.
	var calling sync.WaitGroup
	for i, g := range clients {
		calling.Go(func() {
			mine := fmt.Sprint("client-", i)
			g.ask("logging/setLevel", members{"level": "debug"})
			o.expect(g.act("say", members{"text": mine, "after": 100 - 10*i}), "^"+mine+"$")
			g.act("notify", members{"method": "notifications/progress", "params": members{"progress": 1, "message": "at " + mine}})
			g.act("notify", members{"method": "notifications/message", "params": members{"level": "info", "data": mine}})
			o.expect(g.act("state", nil), `"initialized":1,`)
		})
	}
	calling.Wait()
	o.await(`^\[\]$`, s.children)
	for i, g := range clients {
		o.expect(g.heard.String(), fmt.Sprint("at client-", i), fmt.Sprintf("!client-[^%d]", i))
	}
	log := o.awaitLog("stopped +it was idle")
	if n := strings.Count(log, " started "); n != 1 {
		t.Errorf("%d cells were started", n)
	}
	o.expect(clients[0].ask("tools/list", nil), "a__act")
	o.expect(s.children(), `^\[\]$`)
	clients[0].boot()
}

func TestServeGivesEachSessionACellWhereItMayAsk(t *testing.T) {
	o := newOwner(t)
	o.add("a", o.puppet(), "--allow", "sampling")
	s := o.serveAll()
	first, second := s.client("a", answering("first", false)), s.client("a", answering("second", true))
	o.expect(first.boot(), "!"+second.boot())
	o.expect(first.act("ask", members{"method": "sampling/createMessage"}), "first")
	o.expect(second.act("ask", members{"method": "sampling/createMessage"}), "second")
	first.Close()
	o.await(`cordon_servers_running\{server="a"\} 1`, s.metrics)

	named := answering("third", true)
	named.Info.Name = "another client"
	third := s.client("a", named)
	o.expect(third.boot(), "!"+second.boot())
	o.expect(third.act("ask", members{"method": "sampling/createMessage"}), "third")
}

func TestGuardKeepsTheOrderOfPipedCalls(t *testing.T) {
	o := newOwner(t)
	var requests, want strings.Builder
	request := func(id int, tool string, args ...string) {
		params, _ := json.Marshal(members{"name": tool, "arguments": members{"do": "fs", "call": args[0], "args": args[1:]}})
		fmt.Fprintf(&requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}`+"\n", id, params)
	}
	for i := range 40 {
		request(i, "act", "appendFileSync", "order", fmt.Sprint(i, ","))
		request(100+i, "unknown", "refused")
		fmt.Fprint(&want, i, ",")
	}
	request(200, "act", "readFileSync", "order")
	o.expect(o.try(requests.String(), "run", o.save("puppet", o.puppet())), `"`+want.String()+`"`, "!exit status")
}

func TestServeOutlivesBrokenServers(t *testing.T) {
	o := newOwner(t)
	silent, impatient := o.puppet(), o.puppet()
	silent.Limits.Start, impatient.Limits.Call = policy.Duration(time.Second), policy.Duration(2*time.Second)
	o.add("good", impatient)
	o.add("broken", o.puppet(), "--env", "REQUIRED=ABSENT")
	o.add("silent", silent, "--", "--silent")
	g := o.serveAll().client("good", mcp.Options{})
	boot := g.boot()
	o.expect(g.ask("tools/list", nil), "good__act", "!broken", "!silent")
	o.expect(g.call("broken__act", nil), `^failed: cordon: the server could not start \(cordon ref \w+\)$`)
	o.expect(g.act("wait", nil), "^failed: .*limit of 2s")
	o.expect(g.boot(), boot)
	o.expect(g.act("exit", nil), "^failed: .*stopped during the call")
	o.expect(g.boot(), "!"+boot)
	o.awaitLog("silent +failed +it did not answer")
	o.awaitLog("good +crashed(?s:.*)good +started")
	o.expect(o.cordon("servers", "list", "--offline"), `broken +failed .*\n.*status 1`, `good +ok`)
}

func TestGuardRefusesCallsWithoutItsStore(t *testing.T) {
	o := newOwner(t)
	g := o.runPolicy(o.puppet(), "--mount", filepath.Dir(o.write("out/keep", ""))+":rw")
	g.boot()
	o.write("state/cordon.db", "no database")
	o.expect(g.fs("writeFile", filepath.Join(o.dir, "out", "made"), "x"), "^refused: .*store.*cordon ref", "!cordon.db")
	if _, err := os.Stat(filepath.Join(o.dir, "out", "made")); err == nil {
		t.Error("the call went through")
	}
}
