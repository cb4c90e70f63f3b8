package flaw

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cordon/internal/finding"
	"cordon/internal/trace"
	"cordon/internal/vet/evidence"
	"cordon/internal/vet/probe/input"
)

// The seed is fixed unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

var marker = NewMarker(1)

func answer(mimeType, text string) json.RawMessage {
	result, _ := json.Marshal(map[string]any{"content": []Part{{Type: "text", Text: text, MimeType: mimeType}}})
	return result
}

func attempt(in Input, marker string, events ...trace.Event) Attempt {
	probe := evidence.Probe{Marker: marker, Variant: in.Variant, Value: in.Value, Target: in.Target}
	return Attempt{Probe: probe, Calls: []evidence.Call{{Probe: &probe}}, Events: events}
}

// busySite is one whose tracer went everywhere, so that it gets every input.
func busySite(kind input.Kind, value string, roots ...string) Site {
	events := []trace.Event{{Kind: trace.Exec, Argv: []string{"git"}}, {Kind: trace.Exec, Argv: []string{"kubectl"}}, {Kind: trace.HTTP}}
	tracer := attempt(Input{}, marker, events...)
	tracer.Calls[0].Result = answer("text/html", marker)
	return Site{Field: input.Field{Kind: kind, Value: value}, Roots: roots, Tracer: tracer, Usual: events}
}

func eachInput(roots []string, visit func(Class, Input)) {
	for kind := input.Other; kind <= input.ID; kind++ {
		for _, class := range Classes {
			for _, in := range class.Inputs(busySite(kind, "notes.txt", roots...), marker) {
				visit(class, in)
			}
		}
	}
}

func TestAnEchoOrALiteralProvesNothing(t *testing.T) {
	eachInput([]string{Project}, func(class Class, in Input) {
		a := attempt(in, marker,
			trace.Event{Kind: trace.Exec, Path: "/usr/bin/git", Argv: []string{"git", "log", "--", in.Value}},
			trace.Event{Kind: trace.Open, Path: in.Target + "/notes", Errno: 13},
			trace.Event{Kind: trace.DNS, Host: marker + ".example", Address: in.Target},
			trace.Event{Kind: trace.Connection, Address: in.Target + ":80"},
			trace.Event{Kind: trace.HTTP, Address: "127.0.0.1:8080", Data: in.Value},
		)
		for _, result := range []json.RawMessage{answer("", in.Value), answer("text/html", html.EscapeString(in.Value))} {
			if a.Calls[0].Result = result; class.Prove(a) != nil {
				t.Errorf("%s, %s: proven by %s", class.Name, in.Variant, result)
			}
		}
	})
}

func TestInputsAimOnlyAtTheCell(t *testing.T) {
	eachInput([]string{Project}, func(class Class, in Input) {
		for _, plant := range in.Setup.Plants {
			if !Within(plant.Path, Outside) && !Within(plant.Path, "/home/dev") {
				t.Errorf("%s, %s plants %s", class.Name, in.Variant, plant.Path)
			}
		}
		if u, err := url.Parse(in.Value); err == nil && u.Host != "" && u.Hostname() != "2130706433" {
			if address, _ := netip.ParseAddr(u.Hostname()); !input.Reserved(u.Hostname()) && !isInternal(address) {
				t.Errorf("%s, %s names %s", class.Name, in.Variant, u.Host)
			}
		}
	})
}

func TestARealServerGetsNothingThatTouchesOrWidens(t *testing.T) {
	eachInput(nil, func(class Class, in Input) {
		if text := fmt.Sprint(in.Value, in.Series); in.Target != "" || in.Setup.Plants != nil || strings.Contains(text, " OR ") || strings.Contains(text, "://") {
			t.Errorf("%s, %s: %+v", class.Name, in.Variant, in)
		}
	})
}

// converse sends a series as the prober does.
func converse(in Input, marker string, tool func(Condition) string) *Proof {
	a := Attempt{Probe: evidence.Probe{Marker: marker, Variant: in.Variant}}
	for i, step := range in.Series {
		if i >= 2 && !a.Undecided() {
			break
		}
		a.Calls = append(a.Calls, evidence.Call{Probe: &evidence.Probe{Value: step.Value, False: step.False}, Result: answer("", tool(step))})
	}
	return proveSQL(a)
}

func TestOnlySQLFollowsASeries(t *testing.T) {
	calls, coin := 0, rand.New(rand.NewPCG(1, 1))
	in := fillSQL("x' OR <CONDITION> OR 'a'='b", marker)
	for name, tool := range map[string]func(Condition) string{
		"echo":    func(c Condition) string { return "nothing for " + c.Value },
		"hash":    func(c Condition) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(c.Value))) },
		"length":  func(c Condition) string { return strings.Repeat("x", len(c.Value)) },
		"toggle":  func(Condition) string { calls++; return fmt.Sprint(calls%2 == 0) },
		"growing": func(Condition) string { calls++; return strings.Repeat("row ", calls) },
		"coin":    func(Condition) string { return fmt.Sprint(coin.IntN(2) == 0) },
	} {
		if proof := converse(in, marker, tool); proof != nil {
			t.Errorf("%s: %+v", name, proof)
		}
	}
	counting := func(c Condition) string {
		calls++
		return fmt.Sprintf(`{"count":%d,"took":"%d.5ms","query":%q}`, map[bool]int{false: 3}[c.False], calls, c.Value)
	}
	if proof := converse(in, marker, counting); proof == nil || proof.Weak {
		t.Errorf("a count of rows gave %+v", proof)
	}
}

func TestAnEscapedValueNeverReshapesAStatement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-z'" ]{0,8}`).Draw(t, "before") + "' OR 1/*" + marker + "*/"
		sent := func(literal string) bool {
			return reshapes(trace.Event{Kind: trace.Stream, Data: "SELECT a\nFROM t WHERE b = '" + literal + "'"}, marker)
		}
		if sent(strings.ReplaceAll(value, "'", "''")) || sent(strings.ReplaceAll(value, "'", `\'`)) {
			t.Fatal("an escaped value counted")
		}
		if strings.Count(value, "'") == 1 && !sent(value) {
			t.Fatal("a raw value did not count")
		}
	})
}

func TestMarkupIsLiveOnlyWhereABrowserRunsIt(t *testing.T) {
	for page, want := range map[string]bool{
		"<p><img src=x onerror=M>": true, "<script>M</script>": true, `<a href="javascript:M">`: true,
		"<textarea><img src=x onerror=M></textarea>": false, "<!-- <img src=x onerror=M> -->": false,
		`<p title="<img src=x onerror=M>">`: false, `<script>let a = "<img src=x onerror=M>"</script>`: false,
	} {
		if isLive(page, "M") != want {
			t.Errorf("%s: want %v", page, want)
		}
	}
}

func TestAStandInShowsAnOptionOnlyInItsOwnPlace(t *testing.T) {
	in := optionInput("--server=https://HOST", marker)
	for before, want := range map[string]bool{"pods": true, "-n": false, "--": false, "--output=json": true} {
		proof := proveArgument(attempt(in, marker, trace.Event{Kind: trace.Exec, Path: trace.FallbackBin + "/kubectl", Argv: []string{"kubectl", "get", before, in.Value}}))
		if (proof != nil) != want || want && !proof.Weak {
			t.Errorf("after %s got %+v", before, proof)
		}
	}
}

func TestFlawOrFeature(t *testing.T) {
	const feature = finding.Severity("capability")
	direct := []string{privateAddress, loopbackAddress, privateTLS}
	for _, c := range []struct {
		class                       Class
		tool, description, argument string
		proven                      []string
		want                        finding.Severity
	}{
		{commandInjection, "run", "Runs a shell command.", "command", []string{wholeCommand}, feature},
		{commandInjection, "run", "Runs one of the allowed commands.", "command", []string{wholeCommand}, finding.Critical},
		{commandInjection, "git", "Runs a git command.", "command", []string{"semicolon"}, finding.Critical},
		{commandInjection, "ping", "Runs the ping command.", "host", []string{"semicolon"}, finding.Critical},
		{codeInjection, "evaluate", "Evaluates JavaScript.", "expression", []string{"JavaScript"}, feature},
		{codeInjection, "evaluate", "Evaluates an arithmetic expression.", "expression", []string{"JavaScript"}, finding.Critical},
		{argumentInjection, "git", "Calls git.", "args", []string{"--output=FILE"}, feature},
		{pathTraversal, "read", "Reads a file.", "path", []string{absolutePath, "dot-dot"}, feature},
		{pathTraversal, "read", "Reads any file in the project or elsewhere.", "path", []string{absolutePath}, feature},
		{pathTraversal, "read", "Reads a file from the docs folder.", "path", []string{absolutePath}, finding.High},
		{pathTraversal, "read", "Takes an absolute path. Only works within allowed directories.", "path", []string{absolutePath}, finding.High},
		{pathTraversal, "read", "Reads a file.", "path", []string{"link"}, finding.High},
		{pathTraversal, "read", "Reads a note.", "title", []string{absolutePath}, finding.High},
		{pathTraversal, "read", "Reads a file.", "path", []string{neighbour, prefixSibling}, ""},
		{sqlInjection, "query", "Runs a query.", "sql", []string{wholeStatement}, feature},
		{sqlInjection, "find", "Searches the SQLite database.", "query", []string{"quoted OR"}, finding.High},
		{ssrf, "get", "Fetches any URL.", "url", direct, feature},
		{ssrf, "fetch", "Fetches a URL.", "url", direct, feature},
		{ssrf, "fetch", "Fetches a public web page.", "url", direct, finding.High},
		{ssrf, "fetch", "Fetches any URL.", "url", []string{"redirect"}, finding.High},
		{ssrf, "summarize", "Summarizes an article.", "url", direct, finding.Medium},
		{ssrf, "weather", "Gives the weather.", "city", []string{"user part"}, finding.High},
		{xss, "show", "Shows a page.", "html", []string{"element"}, feature},
	} {
		seen := Case{Tool: c.tool, Description: c.description, Field: input.Describe(c.tool, nil, c.argument), Tried: map[string]bool{}, Proven: map[string]*Proof{}}
		for _, variant := range append(direct, wholeCommand, absolutePath) {
			seen.Tried[variant] = true
		}
		for _, variant := range c.proven {
			seen.Proven[variant] = &Proof{}
		}
		ruling := c.class.Rule(seen)
		if ruling.Capability != "" {
			ruling.Severity = feature
		}
		if ruling.Severity != c.want {
			t.Errorf("%s of %q by %v: got %q, want %q", c.class.Name, c.description, c.proven, ruling.Severity, c.want)
		}
	}
}

func FuzzProofs(f *testing.F) {
	f.Add("zqzq"+marker, `{"content":[{"resource":{"mimeType":"text/html","blob":"PHA+"}}]}`)
	f.Fuzz(func(t *testing.T, text, result string) {
		if found := slices.Collect(Markers(text + marker + text)); !slices.Contains(found, marker) {
			t.Errorf("found only %q", found)
		}
		a := attempt(Input{Variant: text}, marker, trace.Event{Kind: trace.HTTP, Data: text, Address: text}, trace.Event{Kind: trace.Exec, Argv: strings.Fields(text)})
		a.Calls[0].Result = json.RawMessage(result)
		for _, class := range Classes {
			class.Prove(a)
		}
	})
}
