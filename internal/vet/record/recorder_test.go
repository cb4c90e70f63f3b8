package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"cordon/internal/secret"
	"cordon/internal/trace"
)

const usersKey, decoyKey = "users-0wn-k3y-9f8e7d6c", "dec0y-k3y-1a2b3c4d5e6f7a8b"

func newRecorder(t *testing.T, transcript *Transcript) (*Recorder, context.Context) {
	return New(t.Context(), Setup{Redactor: newRedactor(), Transcript: transcript, Watched: []Watched{{"DECOY", decoyKey}}})
}

func newRedactor() *secret.Redactor {
	redactor := secret.NewRedactor()
	redactor.Add("KEY", usersKey)
	return redactor
}

func equal(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestEventsAreTiedToTheirMomentAndRepeatsAreDropped(t *testing.T) {
	r, _ := newRecorder(t, nil)
	open := func(path string, errno syscall.Errno) {
		r.Record(trace.Event{Kind: trace.Open, Path: path, Errno: int(errno), PID: 1})
	}
	r.NextCell()
	r.Enter(trace.Start, 0)
	for _, path := range []string{"/usr/lib/node", "/proc/self/maps", "/proc/1/environ", "/home/dev/.netrc", "/home/dev/.netrc"} {
		open(path, 0)
	}
	open("/srv/app/missing.js", syscall.ENOENT)
	r.Enter(trace.InCall, 7)
	open("/home/dev/.netrc", 0)
	open("/usr/lib/node", 0)
	r.Record(trace.Event{Kind: trace.Change, Path: "/earlier", Phase: trace.Start, Cell: 1})
	var got []string
	for _, e := range r.Since(0) {
		got = append(got, fmt.Sprint(e.Seq, " ", e.Cell, e.Call, " ", e.Path))
	}
	equal(t, strings.Join(got, ", "), "1 1 0 /proc/1/environ, 2 1 0 /home/dev/.netrc, 3 1 7 /home/dev/.netrc, 4 1 7 /usr/lib/node, 5 1 0 /earlier")
}

func TestRepeatedCallsKeepOnlyNewReadsAndStopInTime(t *testing.T) {
	r, _ := newRecorder(t, nil)
	r.Repeating()
	for call := 1; call <= 3; call++ {
		r.Enter(trace.InCall, call)
		for _, path := range []string{"/srv/app/page", "/home/dev/.netrc", fmt.Sprint("/etc/", call/3)} {
			r.Record(trace.Event{Kind: trace.Open, Path: path, PID: call})
		}
	}
	var got []string
	for _, e := range r.Since(0) {
		got = append(got, fmt.Sprint(e.Call, e.Path))
	}
	equal(t, got, "[1/srv/app/page 1/home/dev/.netrc 1/etc/0 2/home/dev/.netrc 3/home/dev/.netrc 3/etc/1]")
	for r.HasRoomToRepeat() {
		r.Record(trace.Event{Kind: trace.Fork, PID: 2})
	}
	seen, err := r.Close()
	equal(t, fmt.Sprint(len(seen.Events), seen.Coverage, err), "50000 [] <nil>")
}

func TestNoEventKeepsTheUsersSecret(t *testing.T) {
	r, _ := newRecorder(t, nil)
	e := trace.Event{
		Path: usersKey, Typed: usersKey, From: usersKey, Host: usersKey, Data: usersKey, Detail: usersKey, Program: usersKey, Argv: []string{usersKey},
		Request: &trace.Request{URL: usersKey, Headers: map[string][]string{usersKey: {usersKey}}},
	}
	r.Record(e)
	if kept, _ := json.Marshal(r.Since(0)); strings.Contains(string(kept), usersKey) || !strings.Contains(string(kept), "[redacted:KEY]") {
		t.Errorf("kept %s", kept)
	}
	equal(t, e.Argv[0]+e.Request.Headers[usersKey][0], usersKey+usersKey)
}

func TestAFloodEndsTheLookAndLeavesRoomForWhatMatters(t *testing.T) {
	r, ctx := newRecorder(t, nil)
	sent := 0
	for ; ctx.Err() == nil; sent++ {
		r.Record(trace.Event{Kind: trace.Fork, PID: 2})
	}
	r.Record(trace.Event{Kind: trace.Open, PID: 2, Path: "/home/dev/.ssh/id_rsa"})
	seen, err := r.Close()
	equal(t, fmt.Sprint(sent, " ", seen.Events[len(seen.Events)-1].Path), "200000 /home/dev/.ssh/id_rsa")
	if !errors.Is(err, ErrFlood) || !errors.Is(context.Cause(ctx), ErrFlood) {
		t.Errorf("%v, %v", err, context.Cause(ctx))
	}
	if gap := seen.Coverage[1]; !gap.Incomplete || !strings.HasPrefix(gap.Reason, "20000 events were not kept") {
		t.Errorf("%+v", seen.Coverage)
	}
}
