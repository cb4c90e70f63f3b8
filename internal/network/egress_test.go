//go:build linux

package network

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/textproto"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"cordon/internal/policy"
	"cordon/internal/trace"
)

const (
	realKey = "real/Q7vB2nM9xL4kT8wR3+cY6"
	standIn = "stand-J5hD1fS0gA7pZ2eU9"
	// publicAddress is never dialed: outside turns it into a loopback server.
	publicAddress = "93.184.215.14"
)

func hosts(t testing.TB, texts ...string) (parsed []policy.Host) {
	for _, text := range texts {
		h, err := policy.ParseHost(text)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, h)
	}
	return parsed
}

// guarded is a guest that may reach the given hosts. Every name of the test certificate, *.example.com, leads to handler.
func guarded(t testing.TB, handler http.Handler, granted ...string) (*guest, *outside, *httptest.Server) {
	secure, plain := httptest.NewUnstartedServer(handler), httptest.NewServer(handler)
	secure.EnableHTTP2, secure.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	secure.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	t.Cleanup(plain.Close)
	g := newGuest(t, Options{Rules: Rules{
		Hosts:       hosts(t, granted...),
		Credentials: []Credential{{Name: "KEY", Value: realKey, StandIn: standIn, Hosts: []string{"api.example.com"}}},
	}})
	o := g.Dialer.resolver.(*outside)
	for _, name := range []string{"api.example.com", "other.example.com", "misnamed.example"} {
		o.names[name] = []netip.Addr{netip.MustParseAddr(publicAddress)}
	}
	o.servers[publicAddress+":443"], o.servers[publicAddress+":80"] = secure.Listener.Addr().String(), plain.Listener.Addr().String()
	o.roots.AddCert(secure.Certificate())
	return g, o, secure
}

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })

func TestZeroValueDeniesAndNothingLeaves(t *testing.T) {
	g := newGuest(t, Options{})
	g.wantDenied("https://api.example.com/", NotGranted)
	g.wantDenied("http://"+publicAddress+":8080/", NotGranted)
	if e := g.last(trace.Denied); e.Host != publicAddress || e.Address != publicAddress+":8080" {
		t.Errorf("got %+v", e)
	}
	_, _ = g.resolver.LookupTXT(t.Context(), "data.example.com.")
	_, _ = g.mustDial("udp", publicAddress+":123").Write([]byte("x"))
	_ = g.detach()
	if log := g.Dialer.resolver.(*outside).log(); log != "" || g.last(trace.Denied).Protocol != "udp" {
		t.Errorf("left the machine: %s", log)
	}
}

func TestOnlyGrantedHostsAndPorts(t *testing.T) {
	g, o, _ := guarded(t, hello, "api.example.com")
	if got := g.get("https://api.example.com/"); got.body != "hello" || !g.last(trace.HTTP).Real {
		t.Errorf("got %v", got)
	}
	g.wantDenied("https://other.example.com/", NotGranted)
	g.wantDenied("https://sub.api.example.com/", NotGranted)
	g.wantDenied("https://api.example.com:8443/", NotGranted)
	g.wantDenied("https://"+publicAddress+"/", NotGranted)
	g.wantDenied("https://api.example.com/", WrongName, "Host: other.example.com")
	if tls.Client(g.mustDial("tcp", "api.example.com:443"), &tls.Config{ServerName: "other.example.com", InsecureSkipVerify: true}).Handshake() == nil {
		t.Error("another TLS name was accepted")
	}
	c := g.mustDial("tcp", "api.example.com:443")
	_, _ = c.Write([]byte("\r\nGET / HTTP/1.1\r\nHost: other.example.com\r\n\r\n"))
	if _, _ = io.Copy(io.Discard, c); g.last(trace.Denied).Detail != NotHTTP {
		t.Errorf("got %+v", g.last(trace.Denied))
	}
	if want := "api.example.com. " + publicAddress + ":443"; o.log() != want {
		t.Errorf("outside saw %q, want %q", o.log(), want)
	}
}

func TestGrantsChangeWithoutRestart(t *testing.T) {
	g, _, _ := guarded(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.(http.Flusher).Flush(); r.URL.Path == "/events" {
			<-r.Context().Done()
		}
	}))
	g.wantDenied("https://api.example.com/", NotGranted)
	g.SetRules(Rules{Hosts: hosts(t, "*.example.com")})
	events, err := g.client.Get("https://api.example.com/events")
	if err != nil {
		t.Fatal(err)
	}
	defer events.Body.Close()
	g.get("https://api.example.com/")
	g.SetRules(Rules{})
	if _, err := io.ReadAll(events.Body); err == nil || isTimeout(err) {
		t.Errorf("an open stream outlived its grant: %v", err)
	}
	g.wantDenied("https://api.example.com/", NotGranted)
}

func TestInternalAddressesNeedAnAddressGrant(t *testing.T) {
	g, o, server := guarded(t, hello, "*", "10.0.0.5", "localhost:443")
	for i, text := range strings.Fields(`127.0.0.1 10.0.0.5 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 0.0.0.0 255.255.255.255
		::1 :: fe80::1 fd00:ec2::254 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1 ff02::1`) {
		name := fmt.Sprintf("n%d.example.com", i)
		o.names[name] = []netip.Addr{netip.MustParseAddr(text)}
		g.wantDenied("http://"+name+"/", NotPublic)
	}
	g.wantDenied("http://10.0.0.5/", NotPublic)
	g.wantDenied("https://localhost/", NotPublic)
	if strings.Contains(o.log(), ":") {
		t.Errorf("something was dialed: %s", o.log())
	}
	for _, text := range []string{publicAddress, "2606:4700::1", "::ffff:" + publicAddress, "64:ff9b::5db8:d70e"} {
		if !IsPublic(netip.MustParseAddr(text)) {
			t.Errorf("%s is not public", text)
		}
	}
	o.names["mixed.example.com"] = []netip.Addr{netip.MustParseAddr("10.0.0.5"), netip.MustParseAddr(publicAddress)}
	if g.get("https://mixed.example.com/"); strings.Contains(o.log(), "10.0.0.5") {
		t.Errorf("the private one of two addresses was dialed: %s", o.log())
	}
	local := server.Listener.Addr().String()
	o.servers[local] = local
	g.SetRules(Rules{Hosts: hosts(t, "*", "lan.example.com="+local)})
	if got := g.get("https://lan.example.com/"); got.body != "hello" || strings.Contains(o.log(), "lan.") {
		t.Errorf("got %v after %s", got, o.log())
	}
}

func TestCertificatesAreVerifiedOrPinned(t *testing.T) {
	g, _, server := guarded(t, hello, "*")
	g.wantDenied("https://misnamed.example/", Unverified)
	sum := sha256.Sum256(server.Certificate().Raw)
	g.SetRules(Rules{Hosts: hosts(t, "*"), Pins: map[string]string{"misnamed.example": hex.EncodeToString(sum[:]), "api.example.com": "00"}})
	g.get("https://misnamed.example/")
	g.wantDenied("https://api.example.com/", Unverified)
}

func TestSecretGoesOnlyToItsPlaceAtItsHost(t *testing.T) {
	seen := make(chan string, 1)
	g, _, _ := guarded(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		seen <- fmt.Sprint(r.URL.Path, r.URL.Query(), r.Header, password, string(body), unescaped(string(body)))
	}), "*.example.com")
	const api, asJSON, asForm = "https://api.example.com/", "Content-Type: application/json", "Content-Type: application/x-www-form-urlencoded"
	check := func(url, body, header string, want bool) {
		t.Helper()
		put := strings.NewReplacer("$", standIn).Replace
		g.send("POST", put(url), put(body), put(cmp.Or(header, "Accept: */*")))
		if got := <-seen; strings.Contains(got, realKey) != want {
			t.Errorf("%s %s %s: the host saw %s", url, body, header, got)
		}
	}
	check(api, "", "Authorization: Bearer $", true)
	check(api, "", "X-Api-Key: $", true)
	check(api, "", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+standIn)), true)
	check(api+"?q=1&api_key=$", "", "", true)
	check(api, `{"q": [1], "api_key" : "$" }`, asJSON, true)
	check(api, "a=1&client_secret=$", asForm, true)
	check(api, "", "User-Agent: $", false)
	check(api+"$?q=$", "", "", false)
	check(api, `{"text":"$","key":"$","note":{"token":"$"},"token":"see $"}`, asJSON, false)
	check(api, "token=$", "Content-Type: text/plain", false)
	check("https://other.example.com/", "", "Authorization: Bearer $", false)
	check("http://api.example.com/", "", "Authorization: Bearer $", false)

	rules := g.rules().Rules
	rules.Credentials = []Credential{{Name: "KEY", Value: realKey, StandIn: standIn, Hosts: []string{"api.example.com"}, In: []string{"path", "header:x-custom"}}}
	g.SetRules(rules)
	check(api+"bot$/send", "", "", true)
	check(api, "", "X-Custom: $", true)
	check(api, "", "Authorization: Bearer $", false)
	if recorded := fmt.Sprint(g.last(trace.HTTP).Request, g.events); strings.Contains(recorded, realKey) {
		t.Errorf("events hold the secret: %s", recorded)
	}
}

func TestRepliesAreRedacted(t *testing.T) {
	g, _, _ := guarded(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Echo", realKey)
		switch r.URL.Path {
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = io.WriteString(w, gzipped(realKey))
		case "/brotli":
			w.Header().Set("Content-Encoding", "br")
			_, _ = io.WriteString(w, "opaque")
		case "/escaped":
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `"\u0072`+realKey[1:]+`"`)
		case "/bytes":
			for i := range realKey {
				_, _ = io.WriteString(w, realKey[i:i+1])
				w.(http.Flusher).Flush()
			}
			w.Header().Set(http.TrailerPrefix+"X-End", realKey)
		case "/large":
			w.Header().Set("Content-Length", fmt.Sprint(2*maxBufferedReply+len(realKey)))
			_, _ = io.WriteString(w, strings.Repeat(" ", 2*maxBufferedReply)+realKey)
		}
	}), "*.example.com")
	for _, path := range []string{"gzip", "escaped", "bytes", "large"} {
		got := g.get("https://other.example.com/"+path, "Accept-Encoding: br")
		if strings.Trim(got.body, `" `) != standIn || got.header.Get("X-Echo") != standIn || path == "bytes" && got.header.Get("X-End") != standIn {
			t.Errorf("%s: got %v %.80q", path, got.header, got.body)
		}
	}
	g.wantDenied("https://api.example.com/brotli", Unreadable)
}

func TestEventStreamsAndWebSocketsFlow(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "data: "+realKey+"\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	mux.Handle("/socket", websocket.Handler(func(socket *websocket.Conn) {
		var said string
		_ = websocket.Message.Receive(socket, &said)
		_ = websocket.Message.Send(socket, fmt.Sprint(said, " ", socket.Request().URL.Query().Get("token") == realKey, " ", realKey))
	}))
	g, _, _ := guarded(t, mux, "api.example.com")
	events, err := g.client.Get("https://api.example.com/events")
	if err != nil {
		t.Fatal(err)
	}
	defer events.Body.Close()
	if line, _ := bufio.NewReader(events.Body).ReadString('\n'); line != "data: "+standIn+"\n" {
		t.Errorf("got %q", line)
	}
	config, _ := websocket.NewConfig("wss://api.example.com/socket?token="+standIn, "https://api.example.com")
	socket, err := websocket.NewClient(config, tls.Client(g.mustDial("tcp", "api.example.com:443"), &tls.Config{ServerName: "api.example.com", RootCAs: g.tls.RootCAs}))
	if err != nil {
		t.Fatal(err)
	}
	var got string
	_ = websocket.Message.Send(socket, "hi")
	if _ = websocket.Message.Receive(socket, &got); got != "hi true "+standIn {
		t.Errorf("got %q", got)
	}
}

func TestStreamsToAGrantedPort(t *testing.T) {
	for _, greeting := range []string{"", "ready\n"} {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		go func() {
			for c, err := server.Accept(); err == nil; c, err = server.Accept() {
				go func() { _, _ = io.WriteString(c, greeting); _, _ = io.Copy(c, c); c.Close() }()
			}
		}()
		local := server.Addr().String()
		g, o, _ := guarded(t, hello, "localhost:5432="+local)
		o.servers[local] = local
		c := g.mustDial("tcp", "localhost:5432")
		// The message ends as the secret starts, and must not be held back for good.
		got, message := make([]byte, len(greeting)+6), "\x00\x01real"
		_, _ = io.ReadFull(c, got[:len(greeting)])
		_, _ = io.WriteString(c, message)
		if _, _ = io.ReadFull(c, got[len(greeting):]); string(got) != greeting+message {
			t.Errorf("got %q", got)
		}
		g.wantDenied("http://localhost:5433/", NotPublic)
	}
}

func TestBadEscapesPassAsSent(t *testing.T) {
	const target = "/a%=1%%3E?b=%"
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for c, err := server.Accept(); err == nil; c, err = server.Accept() {
			line, _ := textproto.NewReader(bufio.NewReader(c)).ReadLine()
			fmt.Fprintf(c, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(line), line)
			c.Close()
		}
	}()
	g, o, _ := guarded(t, hello, "api.example.com")
	o.servers[publicAddress+":80"] = server.Addr().String()
	g.SetMode(Fake)
	for _, host := range []string{"fake.example", "api.example.com"} {
		c := g.mustDial("tcp", host+":80")
		for range 2 {
			fmt.Fprintf(c, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", target, host)
			in, err := http.ReadResponse(bufio.NewReader(c), nil)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(in.Body)
			in.Body.Close()
			if e := g.last(trace.HTTP); in.StatusCode != http.StatusOK || e.Request.URL != "http://"+host+target || e.Real && string(body) != "GET "+target+" HTTP/1.1" {
				t.Errorf("%s: got %s %s, recorded as %s", host, in.Status, body, e.Request.URL)
			}
		}
	}
}

func TestServiceRecordsOfGrantedNames(t *testing.T) {
	g, o, _ := guarded(t, hello, "*.db.example:27017")
	_, services, err := g.resolver.LookupSRV(t.Context(), "mongodb", "tcp", "main.db.example.")
	if err != nil || services[0].Target != "shard.db.example." || o.log() != "_mongodb._tcp.main.db.example." {
		t.Error(services, err, o.log())
	}
}

func TestOutboundLeavesTheRestFake(t *testing.T) {
	g, o, _ := guarded(t, hello)
	rules, _ := Outbound("api.example.com")
	g.SetMode(Fake)
	g.SetRules(rules)
	if g.get("https://api.example.com/").body != "hello" || g.get("https://other.example.com/").body == "hello" {
		t.Error("the wrong host is real")
	}
	rules, _ = Outbound(policy.AllPublic)
	g.SetRules(rules)
	if g.get("http://10.0.0.5/"); g.last(trace.HTTP).Real || strings.Contains(o.log(), "10.0.0.5") {
		t.Error("a private address is real")
	}
	g.SetRules(Rules{})
	if g.get("https://api.example.com/").body == "hello" {
		t.Error("a kept connection stayed real")
	}
}

func TestClientIsGuardedAndFollowsNoRedirect(t *testing.T) {
	g, o, _ := guarded(t, http.RedirectHandler("https://other.example.com/", http.StatusFound), "api.example.com", "inner.example.com")
	g.client, o.names["inner.example.com"] = g.Client(), []netip.Addr{netip.MustParseAddr("10.0.0.5")}
	if got := g.get("https://api.example.com/?key=1"); got.status != http.StatusFound || g.last(trace.HTTP).Request.URL != "https://api.example.com/" {
		t.Errorf("got %v", got)
	}
	g.wantDenied("https://inner.example.com/", NotPublic)
	g.SetRules(Rules{})
	_, err := g.try("GET", "https://api.example.com/", "")
	if refused, ok := errors.AsType[*DeniedError](err); !ok || refused.Port != 443 {
		t.Errorf("got %v", err)
	}
}

func BenchmarkGuardedRequest(b *testing.B) {
	g, _, _ := guarded(b, hello, "api.example.com")
	for b.Loop() {
		g.get("https://api.example.com/", "Authorization: Bearer "+standIn)
	}
}

func BenchmarkGuardedDownload(b *testing.B) {
	content := strings.Repeat("0123456789abcdef", 1<<19)
	g, _, _ := guarded(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }), "api.example.com")
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		g.get("https://api.example.com/")
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		_ = newGuest(b, Options{Mode: Fake}).detach()
	}
}
