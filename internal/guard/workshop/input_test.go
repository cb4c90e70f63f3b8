package workshop

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cordon/internal/guard/store"
	"cordon/internal/policy"
)

// Nothing here is dialed.
func TestHostsAsModelsWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"API.example.com":                "api.example.com",
		"https://api.example.com/v1?x=1": "api.example.com",
		"*":                              "ALL public hosts",
		"192.168.7.40:8123":              "192.168.7.40:8123=192.168.7.40:8123, on YOUR OWN NETWORK",
		"https://10.0.0.9/":              "10.0.0.9:443=10.0.0.9:443, on YOUR OWN NETWORK",
		"http://localhost:8123":          "localhost:8123=127.0.0.1:8123, on THIS MACHINE",
		"home.test=[::ffff:10.0.0.9]:80": "home.test=10.0.0.9:80, on YOUR OWN NETWORK",
		"api.example.com=1.2.3.4:80":     "api.example.com=1.2.3.4:80, at an address of the client's choice",
		"169.254.169.254":                "link-local",
		"home.test=[fe80::1]:80":         "link-local",
		"home.test=0.0.0.0:8701":         "special address",
		"two words":                      "is not a host",
	} {
		host, err := readHost(text, "")
		if err == nil && where(host) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %q, %v; want %s", text, where(host), err, want)
		}
	}
}

func FuzzAHostIsGrantedAsItWasShown(f *testing.F) {
	f.Add("https://a.example:8443/x", "")
	f.Add("[fd00::1]:80", "")
	f.Add("a.example", "localhost:80")
	f.Fuzz(func(t *testing.T, text, address string) {
		if shown, err := readHost(text, address); err == nil {
			if granted, err := policy.ParseHost(shown.String()); err != nil || granted != shown {
				t.Errorf("%s is granted as %s: %v", shown, granted, err)
			}
		}
	})
}

func FuzzArgumentsAreCompleteOrRefused(f *testing.F) {
	f.Add(`{"tool_id":7,"version":"2","arguments":"{}"}`)
	f.Add(`{"tool_id":null,"":1}`)
	f.Add(`[]`)
	f.Fuzz(func(t *testing.T, raw string) {
		if !json.Valid([]byte(raw)) {
			return // the gateway has refused it
		}
		for _, op := range slices.Concat(serverOperations(), toolOperations(), requestOperations()) {
			args, err := op.read(json.RawMessage(raw))
			for _, p := range op.params {
				if _, given := args[p.name]; err == nil && !given && !p.optional {
					t.Errorf("%s runs without %s", op.name, p.name)
				}
			}
		}
	})
}

func TestEveryNewLineOfCodeIsInTheDifference(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "b", "#", "\n", "\r", "\r\n", "+++ ", "\n+++ \n", "```", "\uFEFF", "=== code"})
	code := rapid.Map(rapid.SliceOfN(piece, 0, 20), func(pieces []string) string { return tidy(strings.Join(pieces, "")) })
	rapid.Check(t, func(t *rapid.T) {
		old, now := code.Draw(t, "old"), code.Draw(t, "now")
		shown := Difference(store.Version{Code: old}, store.Version{Code: now})
		for line := range strings.Lines(now) {
			if strings.Contains(line, "\r") || !strings.Contains("\n"+old, "\n"+line) && !strings.Contains(shown, "\n+"+line) {
				t.Fatalf("%q is not shown in:\n%s", line, shown)
			}
		}
	})
}
