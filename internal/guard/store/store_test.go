package store

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestManyOpenANewStoreAndWriteAtOnce(t *testing.T) {
	dir := t.TempDir() + "/a folder?#%"
	var writers sync.WaitGroup
	for range 6 {
		writers.Go(func() {
			s, err := Open(dir)
			for i := 0; i < 20 && err == nil; i++ {
				e := Entry{Kind: "call", Outcome: "started"}
				_, err = s.Begin(&e)
				e.Outcome = "done"
				s.Log(e)
			}
			if err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if entries, err := open(t, dir).Entries(Query{Text: "DONE"}); err != nil || len(entries) != 120 {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

func TestADecisionLastsAndReachesOtherProcesses(t *testing.T) {
	dir := t.TempDir()
	gateway, admin := open(t, dir), open(t, dir)
	request := Approval{Kind: "host", Server: "s", Subject: "a.example"}
	filed, err := gateway.Request(request)
	must(t, err)
	before, _ := gateway.Generation()
	filed.State = Denied
	must(t, admin.Decide(filed, "owner"))
	if after, _ := gateway.Begin(&Entry{}); after <= before {
		t.Error("the generation did not grow")
	}
	if again, err := gateway.Request(request); err != nil || again.ID != filed.ID || again.State != Denied || again.Count != 2 {
		t.Errorf("filed again: %+v, %v", again, err)
	}
	if entries, _ := gateway.Entries(Query{Kind: "approval"}); len(entries) != 1 {
		t.Errorf("logged %v", entries)
	}
}

func TestPendingRequestsAreBounded(t *testing.T) {
	s := open(t, t.TempDir())
	for i := range MaxPending + 1 {
		if _, err := s.Request(Approval{Kind: "host", Server: "s", Subject: strconv.Itoa(i)}); errors.Is(err, ErrTooMany) != (i == MaxPending) {
			t.Fatalf("request %d: %v", i, err)
		}
	}
}

func TestRetentionIsBounded(t *testing.T) {
	s := open(t, t.TempDir())
	_, err := s.DB.Exec(`INSERT INTO audit VALUES (1, ?1, '', '', '', '', 'surplus', '', '', 0), (?2, 1, '', '', '', '', 'old', '', '', 0)`, stamp(time.Now()), MaxEntries)
	must(t, err)
	s.Log(Entry{Subject: "new", Detail: strings.Repeat("x", 2*MaxDetail)})
	must(t, s.Flush())
	if entries, _ := s.Entries(Query{}); len(entries) != 1 || len([]rune(entries[0].Detail)) != MaxDetail {
		t.Errorf("kept %d entries", len(entries))
	}
}

func TestNewerOrDeletedStoreIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	_, err := s.DB.Exec("PRAGMA user_version = 999")
	must(t, err)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("opened a newer store: %v", err)
	}
	must(t, os.Remove(s.path))
	if _, err := s.Begin(&Entry{}); err == nil {
		t.Error("wrote to a deleted store")
	}
}

// BenchmarkCall is the store's share of one guarded call.
func BenchmarkCall(b *testing.B) {
	s := open(b, b.TempDir())
	for b.Loop() {
		e := Entry{Ref: "3F9A0C11", Kind: "call", Server: "weather", User: "owner", Subject: "tools/call forecast", Outcome: "started"}
		_, err := s.Begin(&e)
		must(b, err)
		e.Outcome = "ok"
		s.Log(e)
	}
}

func TestOnlyAnApprovedRequestIsRedeemedAndOnlyOnce(t *testing.T) {
	s := open(t, t.TempDir())
	filed, err := s.Request(Approval{Kind: "result", Evidence: []byte("{}")})
	must(t, err)
	_, early := s.Redeem(filed.ID)
	filed.State = Approved
	must(t, s.Decide(filed, "owner"))
	held, err := s.Redeem(filed.ID)
	if _, again := s.Redeem(filed.ID); early == nil || err != nil || string(held.Evidence) != "{}" || again == nil {
		t.Errorf("before approval: %v; then %+v, %v; again: %v", early, held, err, again)
	}
}
