package store

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// journalLine is a row's after, then its entry's time, ref, kind, server, user, subject, outcome and detail.
	journalLine = "%d %d %q %q %q %q %q %q %q\n"
	// journalFormat ends a journal's name, and changes with journalLine. Other files are left alone.
	journalFormat = ".v1"
	// A journal of maxJournal bytes takes no more, so that a flush catches up with it.
	maxJournal = 1 << 20
)

// A journal is one process's file of the entries that have begun, and may not be in the database yet.
// It is locked for as long as the process lives. The zero value takes nothing.
type journal struct {
	file *os.File
	lock *flock.Flock
	size int64
	line []byte
}

func (s *Store) journals() string { return filepath.Join(filepath.Dir(s.path), "journal") }

func (j *journal) open(dir string) {
	lock := flock.New(filepath.Join(dir, rand.Text()+journalFormat))
	if os.MkdirAll(dir, 0o700) != nil || lock.Lock() != nil {
		return
	}
	// This fails if another process took the file for a dead one's before it was locked.
	file, err := os.OpenFile(lock.Path(), os.O_WRONLY, 0)
	if err != nil {
		_ = lock.Close()
		return
	}
	j.file, j.lock = file, lock
}

// add reports whether e was written.
func (j *journal) add(e *Entry) bool {
	if j.file == nil || j.size >= maxJournal {
		return false
	}
	j.line = fmt.Appendf(j.line[:0], journalLine, e.row.after, stamp(e.Time), e.Ref, e.Kind, e.Server, e.User, e.Subject, e.Outcome, e.Detail)
	if _, err := j.file.WriteAt(j.line, j.size); err != nil {
		return false
	}
	j.size += int64(len(j.line))
	return true
}

func (j *journal) clear() {
	if j.size > 0 && j.file.Truncate(0) == nil {
		j.size = 0
	}
}

// close leaves a journal that still holds something for the next process.
func (j *journal) close() {
	if j.file == nil {
		return
	}
	if j.size == 0 {
		_ = os.Remove(j.lock.Path())
	}
	_, _ = j.file.Close(), j.lock.Close()
	*j = journal{}
}

// parseJournal skips a line that is not whole. Its call did not go out.
func parseJournal(text string) (entries []Entry) {
	for line := range strings.Lines(text) {
		var micros int64
		e := Entry{row: &row{journaled: true}}
		if _, err := fmt.Sscanf(line, journalLine, &e.row.after, &micros, &e.Ref, &e.Kind, &e.Server, &e.User, &e.Subject, &e.Outcome, &e.Detail); err == nil && strings.HasSuffix(line, "\n") {
			e.Time = time.UnixMicro(micros)
			entries = append(entries, e)
		}
	}
	return entries
}

// adoptJournals writes what the database lacks of the journals of dead processes, and with live set,
// of all. A journal that fails stays for the next try, since the log must be readable in a locked store.
func (s *Store) adoptJournals(live bool) {
	files, _ := os.ReadDir(s.journals())
	for _, file := range files {
		if filepath.Ext(file.Name()) != journalFormat {
			continue
		}
		lock := flock.New(filepath.Join(s.journals(), file.Name()), flock.SetFlag(os.O_RDONLY))
		dead, _ := lock.TryLock()
		if (dead || live) && s.adopt(lock.Path()) == nil && dead {
			_ = os.Remove(lock.Path())
		}
		_ = lock.Close()
	}
}

func (s *Store) adopt(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Pruning goes by id, so it would not reach an expired entry that was written now.
	entries := slices.DeleteFunc(parseJournal(string(text)), func(e Entry) bool { return time.Since(e.Time) > MaxAge })
	// Looking first spares most readers the write lock.
	if entries, err = missing(s.DB, entries); err != nil || len(entries) == 0 {
		return err
	}
	return s.transact(func(tx *sql.Tx) error {
		entries, err := missing(tx, entries)
		for insert := tx.Stmt(s.insert); err == nil && len(entries) > 0; entries = entries[1:] {
			_, err = insert.Exec(entries[0].columns()...)
		}
		return err
	})
}

func missing(in querier, entries []Entry) ([]Entry, error) {
	ids, err := find(in, entries)
	return slices.DeleteFunc(entries, func(e Entry) bool { return ids[e.identity()] != 0 }), err
}

// An identity tells one journaled entry from all others.
type identity struct {
	micros int64
	ref    string
}

func (e *Entry) identity() identity { return identity{stamp(e.Time), e.Ref} }

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// find returns the ids of the rows among which any of the journaled entries would be.
func find(in querier, entries []Entry) (map[identity]int64, error) {
	after := int64(math.MaxInt64)
	for _, e := range entries {
		if e.row != nil && e.row.journaled && e.row.id == 0 {
			after = min(after, e.row.after)
		}
	}
	if after == math.MaxInt64 {
		return nil, nil
	}
	rows, err := in.Query("SELECT id, time, ref FROM audit WHERE id > ?", after)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	ids := map[identity]int64{}
	for rows.Next() {
		var id int64
		var key identity
		if err := rows.Scan(&id, &key.micros, &key.ref); err != nil {
			return nil, err
		}
		ids[key] = id
	}
	return ids, rows.Err()
}
