package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"cordon/internal/safetext"
)

// The bounds of the audit log.
const (
	MaxEntries = 200_000
	MaxAge     = 90 * 24 * time.Hour
	// MaxDetail and maxSubject are in characters.
	MaxDetail  = 2000
	maxSubject = 300
)

// Started is the outcome of a call that has not ended, or whose gateway was killed.
const Started = "started"

// EntryKinds are the values of an Entry's Kind.
var EntryKinds = []string{"call", "connection", "denial", "approval", "result", "server", "stderr", "admin"}

// An Entry is one line of the audit log. The writer redacts it; its text may come from a server.
type Entry struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Ref is the reference that the caller is given with an error.
	Ref string `json:"ref,omitempty"`
	// Kind is "call", "connection", "denial", "approval", "result", "server", "stderr" or "admin".
	Kind     string        `json:"kind"`
	Server   string        `json:"server,omitempty"`
	User     string        `json:"user,omitempty"`
	Subject  string        `json:"subject,omitempty"`
	Outcome  string        `json:"outcome,omitempty"`
	Detail   string        `json:"detail,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"`

	// row is set by Begin.
	row *row
}

const (
	insertEntry = "INSERT INTO audit (time, ref, kind, server, user, subject, outcome, detail, micros) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
	updateEntry = "UPDATE audit SET server = ?, outcome = ?, detail = ?, micros = ? WHERE id = ?"
)

func (e *Entry) columns() []any {
	return []any{stamp(e.Time), e.Ref, e.Kind, e.Server, e.User, e.Subject, e.Outcome, e.Detail, e.Duration.Microseconds()}
}

func (e *Entry) bound() {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Subject, e.Detail = safetext.Clip(e.Subject, maxSubject), safetext.Clip(e.Detail, MaxDetail)
}

// A Query selects entries. Its zero fields select all.
type Query struct {
	// Server also selects the policy files that run under that name.
	Server, Kind string
	// Text is looked for in the reference, user, subject, outcome and detail, in any case.
	Text  string
	Since time.Time
	// After and Before are ids.
	After, Before int64
	// Limit keeps only the newest.
	Limit int
}

// Entries returns the selected entries, oldest first.
func (s *Store) Entries(q Query) ([]Entry, error) {
	if q.Limit <= 0 {
		q.Limit = -1
	}
	s.adoptJournals(true)
	entries, err := collect(s, func(rows *sql.Rows, e *Entry) error {
		err := rows.Scan(&e.ID, stamped{&e.Time}, &e.Ref, &e.Kind, &e.Server, &e.User, &e.Subject, &e.Outcome, &e.Detail, &e.Duration)
		e.Duration *= time.Microsecond
		return err
	}, `SELECT id, time, ref, kind, server, user, subject, outcome, detail, micros FROM audit
		WHERE id > ?1 AND (?2 = 0 OR id < ?2) AND (?3 IN ('', server) OR instr(server, ?3 || '.') = 1) AND ?4 IN ('', kind) AND time >= ?5
		AND (?6 = '' OR instr(lower(concat_ws(' ', ref, user, subject, outcome, detail)), lower(?6)))
		ORDER BY id DESC LIMIT ?7`, q.After, q.Before, q.Server, q.Kind, stamp(q.Since), q.Text, q.Limit)
	slices.Reverse(entries)
	return entries, err
}

// Follow shows the selected entries, and then each new one, until ctx ends. A call that is still
// running is shown again once it has an outcome.
func (s *Store) Follow(ctx context.Context, q Query, show func(Entry)) error {
	running, newest := map[int64]bool{}, q.After
	for {
		entries, err := s.Entries(q)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.ID > newest || running[e.ID] && e.Outcome != Started {
				show(e)
				if delete(running, e.ID); e.Outcome == Started && e.Ref != "" && time.Since(e.Time) < time.Hour {
					running[e.ID] = true
				}
			}
			newest = max(newest, e.ID)
		}
		q.After, q.Limit = newest, 0
		maps.DeleteFunc(running, func(id int64, _ bool) bool { return id < newest-maxQueue })
		for id := range running {
			q.After = min(q.After, id-1)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(10 * flushAfter):
		}
	}
}
