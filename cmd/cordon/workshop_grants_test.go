package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const signIn = `async def main(url: str):
    reply = await http.get(url, headers={"Authorization": "Bearer " + secrets.get("HOME_TOKEN", "none")})
    return reply.raise_for_status().json()
`

// lamp is a device on the owner's network. It records the credentials that it gets.
func lamp(got *recording) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(got, r.Header.Get("Authorization"))
		fmt.Fprintf(w, `{"lamp":"on","echo":%q}`, r.Header.Get("Authorization"))
	})
}

func TestWorkshopKeepsRealSecretsFromDrafts(t *testing.T) {
	a, got := newAuthor(t), &recording{}
	device := httptest.NewServer(lamp(got))
	defer device.Close()
	id, url := a.create("lamp", signIn), members{"url": "http://home.test:8123/"}
	keys := func() string { return fmt.Sprint(strings.Count(got.String(), realKey)) }

	widened := members{"tool_id": id, "arguments": url, "hosts": []string{"*"}, "real_secrets": true}
	a.expect(a.call("cordon_test_code", widened), `^failed: .*"denied":\[\{"host":"home.test`, `"ignored_arguments":"hosts, real_secrets"`)
	a.expect(a.test(id, members{"url": device.URL}), "^failed: .*address grant")
	a.expect(got.String(), "^$")

	a.try(realKey, "secrets", "set", "HOME_TOKEN")
	a.granted("request_host", members{"server_id": "kit", "host": "http://home.test:8123/api", "address": device.Listener.Addr().String()})
	a.granted("request_secret", members{"server_id": "kit", "name": "HOME_TOKEN", "host": "home.test"})
	a.expect(a.test(id, url), `"lamp":"on"`, "stand-ins", "!Bearer none")
	a.expect(keys(), "^0$")

	a.do("request_host", members{"server_id": "kit", "host": "home.test:81", "address": "127.0.0.1:9"})
	a.expect(a.cordon("approvals", "list"), "warning: the real HOME_TOKEN would go to 127.0.0.1:9")

	a.granted("request_secret_test", members{"tool_id": id})
	a.expect(a.test(id, url), `"lamp":"on"`, "!stand-ins")
	a.expect(keys(), "^1$")
	a.do("update_tool", members{"tool_id": id, "python_code": signIn + "# changed"})
	a.expect(a.test(id, url), "stand-ins")
	a.expect(keys(), "^1$")

	a.granted("request_publish", members{"tool_id": id})
	a.expect(a.call("kit__lamp", url), `"lamp": "on"`)
	a.expect(keys(), "^2$")
	a.expect(a.heard.String()+a.cordon("logs"), "!"+realKey)
}

func TestWorkshopPinsACertificate(t *testing.T) {
	a := newAuthor(t)
	device := httptest.NewTLSServer(lamp(&recording{}))
	defer device.Close()
	id := a.create("lamp", `def main(): return http.get("https://home.test/").json()["lamp"]`)
	pin := func(sum [32]byte) {
		a.granted("request_host", members{"server_id": "kit", "host": "home.test", "address": device.Listener.Addr().String(), "certificate": fmt.Sprintf("%X", sum)})
	}
	pin(sha256.Sum256(nil))
	a.expect(a.test(id, nil), "^failed: .*not the pinned one")
	pin(sha256.Sum256(device.Certificate().Raw))
	a.expect(a.test(id, nil), `"result":"on"`)
	a.expect(a.cordon("approvals", "list", "--all"), "on THIS MACHINE, with a pinned certificate")
}

func TestWorkshopInstallsOnlyApprovedPackages(t *testing.T) {
	a := newAuthor(t, func(o *owner) { o.servePackage("greeter", "1.2", "def hello(name): return 'Hello, ' + name") })
	id := a.create("greet", "# /// script\n# dependencies = ['greeter']\n# ///\nimport greeter\ndef main(name: str): return greeter.hello(name)")
	name := members{"name": "Ada"}
	request := a.do("request_package", members{"server_id": "kit", "package": "Greeter"}).Text("id")
	a.expect(a.cordon("approvals", "show", request), "greeter==1.2", "Greets people")
	a.expect(a.test(id, name), "^failed: .*No module named 'greeter'.*cordon_request_package")
	a.expect(a.call("cordon_request_publish", members{"tool_id": id}), `"verdict":"incomplete"`, "No module named")

	a.cordon("approvals", "approve", request)
	a.expect(a.test(id, name), `"result":"Hello, Ada"`)
	a.granted("request_publish", members{"tool_id": id})
	a.expect(a.cordon("approvals", "list", "--all"), `\(verdict: clean\)`, "!incomplete")
	a.expect(a.call("kit__greet", name), "^Hello, Ada$")

	missing := a.do("request_package", members{"server_id": "kit", "package": "absent"}).Text("id")
	a.expect(a.try("", "approvals", "approve", missing), "cannot install", "exit status 2")
	a.cordon("approvals", "deny", request)
	a.expect(a.call("kit__greet", name), "^failed: .*No module named")
}

func TestWorkshopContactsNoRemoteServerBeforeApproval(t *testing.T) {
	a := newAuthor(t)
	server := sdk.NewServer(&sdk.Implementation{Name: "notes", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "count", Description: "Counts the notes."}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "seven"}}}, nil, nil
	})
	var contacts atomic.Int64
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { contacts.Add(1); return server }, nil))
	t.Cleanup(func() { remote.CloseClientConnections(); remote.Close() })
	notes := members{"server_id": "notes"}

	request := a.do("add_remote_server", members{"name": "notes", "url": remote.URL + "/mcp"}).Text("id")
	a.expect(a.call("cordon_import_tools", notes)+a.call("cordon_start_server", notes), "^failed: .*failed: ")
	a.expect(a.ask("tools/list", nil)+a.call("notes__count", nil), "!seven|Counts")
	a.expect(a.cordon("approvals", "list")+a.cordon("servers", "list"), "THIS MACHINE")
	a.expect(fmt.Sprint(contacts.Load()), "^0$")

	a.cordon("approvals", "approve", request)
	a.expect(a.call("cordon_import_tools", notes), `"kind":"tool"`, "!count")
	a.expect(a.call("notes__count", nil), "^refused: ")
	a.cordon("approvals", "approve", a.request("tool", "count"))
	a.expect(a.call("notes__count", nil), "^seven$")
	a.expect(a.call("cordon_get_server", notes), `"kind":"remote"`, "notes__count")
	a.cordon("approvals", "deny", request)
	a.expect(a.call("notes__count", nil), "^refused: unknown")
}
