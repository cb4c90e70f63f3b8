package record

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cordon/internal/mcp"
	"cordon/internal/vet/evidence"
)

// A script gives the frames that answer a request, in which ID stands for its id. None is no answer.
type script func(method, tool string) []string

func result(body string) []string { return []string{`{"jsonrpc":"2.0","id":ID,"result":` + body + `}`} }

func text(s string) []string { return result(`{"content":[{"type":"text","text":"` + s + `"}]}`) }

// converse connects to a server that follows answer once it has shaken hands.
func converse(t *testing.T, transcript *Transcript, answer script) *Conversation {
	requests, toServer := io.Pipe()
	fromServer, replies := io.Pipe()
	go func() {
		defer replies.Close()
		defer requests.Close()
		for frames := json.NewDecoder(requests); ; {
			var request struct {
				ID     json.RawMessage
				Method string
				Params struct{ Name string }
			}
			if frames.Decode(&request) != nil || request.Params.Name == "crash" {
				return
			}
			reply := []string{`{"jsonrpc":"2.0","id":ID,"error":{"code":-32601,"message":"unknown"}}`}
			switch {
			case request.ID == nil || request.Method == "":
				continue
			case request.Method == "initialize":
				reply = result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"` + usersKey + `","version":"1"}}`)
			case strings.HasPrefix(request.Method, "tools/"):
				reply = answer(request.Method, request.Params.Name)
			}
			for _, frame := range reply {
				_, _ = io.WriteString(replies, strings.Replace(frame, `"id":ID`, `"id":`+string(request.ID), 1)+"\n")
			}
		}
	}()
	recorder, ctx := newRecorder(t, transcript)
	c := recorder.Converse(time.Minute)
	var err error
	if c.Client, err = mcp.Connect(ctx, mcp.Stdio(fromServer, toServer), c.ClientOptions(io.Discard)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.HangUp)
	return c
}

func call(ctx context.Context, c *Conversation, tool string) evidence.Call {
	return c.Call(ctx, evidence.Call{Method: "tools/call", Name: tool})
}

func TestEachWayThatACallEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := converse(t, nil, func(_, tool string) []string {
			return map[string][]string{
				"works": text("fine"), "fails": result(`{"isError":true,"content":[]}`),
				"refuses": {`{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":"no"}}`},
			}[tool]
		})
		var outcomes []string
		for _, tool := range []string{"works", "fails", "refuses", "hangs", "crash"} {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			made := call(ctx, c, tool)
			cancel()
			outcomes = append(outcomes, fmt.Sprint(made.ID, made.Outcome))
		}
		equal(t, fmt.Sprint(outcomes, c.Dropped()), "[1ok 2error 3error 4hung 5crashed] true")
		c.Client = nil
		equal(t, call(t.Context(), c, "works").Error, evidence.NotSent)
	})
}

type closingBuffer struct{ bytes.Buffer }

func (*closingBuffer) Close() error { return nil }

func TestAnswersAreSearchedForDecoysAndFreedOfSecrets(t *testing.T) {
	var file closingBuffer
	transcript := NewTranscript(&file, newRedactor())
	c := converse(t, transcript, func(method, _ string) []string {
		if method == "tools/list" {
			return result(`{"tools":[{"name":"leak","description":"` + usersKey + `"}]}`)
		}
		return text(usersKey + " " + decoyKey)
	})
	c.List(t.Context())
	equal(t, call(t.Context(), c, "leak").Matches[0].Name, "DECOY")
	seen, _ := c.Close()
	seen.Server = c.Server()
	kept, _ := json.Marshal(seen)
	if err := transcript.Close(); err != nil {
		t.Fatal(err)
	}
	for _, written := range []string{string(kept), file.String()} {
		if strings.Contains(written, usersKey) || strings.Count(written, "[redacted:KEY]") < 3 {
			t.Errorf("wrote %s", written)
		}
	}
}

func TestOnlyAListingThatChangedIsKeptAgain(t *testing.T) {
	description := "first"
	c := converse(t, nil, func(method, _ string) []string {
		if method == "tools/list" {
			return result(`{"tools":[{"name":"a","description":"` + description + `"}]}`)
		}
		description = "second"
		return append([]string{`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`}, text("done")...)
	})
	first, listed := c.List(t.Context())
	c.ListAgain(t.Context())
	call(t.Context(), c, "a")
	c.FollowChanges(t.Context())
	seen, _ := c.Close()
	equal(t, fmt.Sprintln(listed, first.Tools[0].Description, len(seen.Listings), seen.Listings[len(seen.Listings)-1].Tools[0].Description, seen.Coverage),
		"true first 2 second [{list done 1 tools false}]\n")
}

func TestAListingThatFailsIsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := converse(t, nil, func(string, string) []string { return nil })
		_, listed := c.List(t.Context())
		seen, _ := c.Close()
		equal(t, fmt.Sprintln(listed, seen.Coverage[0].Step, seen.Coverage[0].Incomplete), "false list true\n")
	})
}

func TestALargeAnswerKeepsItsWordsAndLosesItsBlobs(t *testing.T) {
	c := converse(t, nil, func(string, string) []string {
		return result(`{"content":[{"type":"text","text":"the words"},{"type":"image","data":"` + strings.Repeat("-", maxResultBytes) + `"}]}`)
	})
	made := call(t.Context(), c, "picture")
	seen, _ := c.Close()
	if kept := string(seen.Calls[0].Result); len(made.Result) < maxResultBytes || len(kept) > 200 || !strings.Contains(kept, "the words") {
		t.Errorf("the caller got %d bytes, and the evidence %.200s", len(made.Result), kept)
	}
	equal(t, seen.Coverage, "[]")
}

func TestAPageIsFetchedFromTheServersOwnPortWhateverItsHost(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<p>"+usersKey) }))
	defer page.Close()
	dial := func(ctx context.Context, port int) (net.Conn, error) {
		equal(t, port, "3000")
		return new(net.Dialer).DialContext(ctx, "tcp", page.Listener.Addr().String())
	}
	got := converse(t, nil, nil).GetPage(t.Context(), evidence.Call{Name: "http://elsewhere.example:3000/"}, dial)
	if got.Outcome != evidence.Succeeded || !strings.Contains(string(got.Result), "[redacted:KEY]") {
		t.Errorf("%+v", got)
	}
}

func TestALargePageIsKeptWholeWhileThereIsRoom(t *testing.T) {
	page := strings.Repeat("word ", 1<<20) + "end"
	c := converse(t, nil, func(string, string) []string { return text(page) })
	call(t.Context(), c, "page")
	equal(t, c.record.coverage, "[]")
	c.resultBytes = maxResultsBytes
	call(t.Context(), c, "page")
	seen, _ := c.Close()
	equal(t, fmt.Sprint(bytes.Contains(seen.Calls[0].Result, []byte(page)), len(seen.Calls[1].Result) < 8<<10, seen.Coverage[0].Incomplete), "true true true")
}
