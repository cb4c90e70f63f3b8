package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func begin(t *testing.T, s *Store, ref string) Entry {
	t.Helper()
	e := Entry{Ref: ref, Kind: "call", Outcome: Started, Detail: "a \"line\"\nand another, é"}
	_, err := s.Begin(&e)
	must(t, err)
	return e
}

// stalled returns a store whose calls reach only its journal, until resume is called.
func stalled(t *testing.T, dir string) (s *Store, resume func()) {
	s = open(t, dir)
	begin(t, s, "first")
	s.flushMu.Lock()
	resume = sync.OnceFunc(s.flushMu.Unlock)
	t.Cleanup(resume)
	if s.index == nil {
		resume()
	}
	return s, resume
}

func expectLog(t *testing.T, s *Store, want string) {
	t.Helper()
	entries, err := s.Entries(Query{})
	must(t, err)
	got := ""
	for _, e := range entries {
		if got += e.Ref + ":" + e.Outcome + " "; e.Detail != entries[0].Detail {
			t.Errorf("%s has the detail %q", e.Ref, e.Detail)
		}
	}
	if got != want {
		t.Errorf("the log has %q, not %q", got, want)
	}
}

func TestEachCallHasOneRowWhoeverWritesIt(t *testing.T) {
	dir := t.TempDir()
	s, reader := open(t, dir), open(t, dir)
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			for j := range 20 {
				e := Entry{Ref: fmt.Sprintf("<%d-%d>", i, j), Outcome: Started}
				_, err := s.Begin(&e)
				if rows, _ := reader.Entries(Query{Text: e.Ref}); err != nil || len(rows) != 1 {
					t.Errorf("%s has the rows %+v, %v", e.Ref, rows, err)
				}
				e.Outcome = "ok"
				s.Log(e)
			}
		})
	}
	calls.Wait()
	must(t, s.Flush())
	all, _ := reader.Entries(Query{})
	if ended, _ := reader.Entries(Query{Text: "ok"}); len(all) != 400 || len(ended) != 400 {
		t.Errorf("%d rows, of which %d ended", len(all), len(ended))
	}
}

func TestAJournaledCallIsReadAtOnceAndEndsInTheSameRow(t *testing.T) {
	dir := t.TempDir()
	reader := open(t, dir)
	s, resume := stalled(t, dir)
	e := begin(t, s, "second")
	expectLog(t, reader, "first:started second:started ")
	resume()
	e.Outcome = "ok"
	s.Log(e)
	must(t, s.Close())
	if left, _ := os.ReadDir(s.journals()); len(left) != 0 {
		t.Errorf("left %v", left)
	}
	expectLog(t, reader, "first:started second:ok ")
}

func TestTheNextProcessTakesOverTheJournalOfADeadOne(t *testing.T) {
	dir := t.TempDir()
	s, _ := stalled(t, dir)
	begin(t, s, "second")
	s.mu.Lock()
	// Where there is no journal, this fails and the call is in the database already.
	_, _ = s.journal.file.WriteAt([]byte(`1 2 "torn" "ca`), s.journal.size)
	s.journal.close()
	s.mu.Unlock()
	next := open(t, dir)
	if left, _ := os.ReadDir(s.journals()); len(left) != 0 {
		t.Errorf("left %v", left)
	}
	expectLog(t, next, "first:started second:started ")
}

func TestACallSeesAChangeSinceTheOneBefore(t *testing.T) {
	dir := t.TempDir()
	s, admin := open(t, dir), open(t, dir)
	for range 20 {
		begin(t, s, "a")
		must(t, admin.Touch())
		want, _ := admin.Generation()
		if got, err := s.Begin(&Entry{}); err != nil || got != want {
			t.Fatalf("generation %d, not %d: %v", got, want, err)
		}
	}
}

func TestAStoreThatCannotBeWrittenRefusesTheNextCall(t *testing.T) {
	for breaking, mending := range map[string]string{
		"BEGIN IMMEDIATE": "ROLLBACK",
		"CREATE TRIGGER broken BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'no'); END": "DROP TRIGGER broken",
	} {
		dir := t.TempDir()
		s, other := open(t, dir), open(t, dir)
		begin(t, s, "first")
		_, err := other.DB.Exec(breaking)
		must(t, err)
		if _, err := s.Begin(&Entry{}); err == nil {
			t.Errorf("a call began after %s", breaking)
		}
		_, err = other.DB.Exec(mending)
		must(t, errors.Join(err, s.Flush()))
		begin(t, s, "later")
	}
}

func FuzzJournal(f *testing.F) {
	f.Add("1 2 \"a\"\n\xff")
	f.Fuzz(func(t *testing.T, text string) {
		parseJournal(text)
		line := fmt.Sprintf(journalLine, 1, 2, text, "", text, "", text, "", text)
		if got := parseJournal(line + line); len(got) != 2 || got[1].Detail != text || !got[1].Time.Equal(time.UnixMicro(2)) {
			t.Errorf("%q was read as %+v", line, got)
		}
	})
}

func TestOnlyWholeFreshLinesOfAKnownFormatAreAdopted(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	line := func(ref string, age time.Duration) string {
		return fmt.Sprintf(journalLine, 0, stamp(time.Now().Add(-age)), ref, "call", "", "", "", Started, "")
	}
	later := filepath.Join(s.journals(), "b.v2")
	must(t, os.MkdirAll(s.journals(), 0o700))
	must(t, os.WriteFile(later, []byte(line("later", 0)), 0o600))
	text := line("expired", MaxAge+time.Hour) + line("whole", 0) + strings.TrimSuffix(line("torn", 0), "\n")
	must(t, os.WriteFile(filepath.Join(s.journals(), "a"+journalFormat), []byte(text), 0o600))
	expectLog(t, s, "whole:started ")
	_, err := os.Stat(later)
	must(t, err)
}

func TestAnOutcomeThatCouldNotBeWrittenNeedsNoFurtherCall(t *testing.T) {
	dir := t.TempDir()
	s, other := open(t, dir), open(t, dir)
	e := begin(t, s, "only")
	_, err := other.DB.Exec("CREATE TRIGGER broken BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'no'); END")
	must(t, err)
	e.Outcome = "ok"
	if s.Log(e); s.Flush() == nil {
		t.Fatal("a broken store was written")
	}
	_, err = other.DB.Exec("DROP TRIGGER broken")
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	must(t, other.Follow(ctx, Query{Text: "ok"}, func(Entry) { stop() }))
	expectLog(t, other, "only:ok ")
}
