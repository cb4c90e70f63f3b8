package store

import (
	"database/sql"
	"runtime"
)

// A group is the entries that began while the one before was being written. They share one commit,
// whose locks and writes are most of what an entry costs.
type group struct {
	entries    []*Entry
	written    chan struct{}
	generation int64
	err        error
}

// Begin writes e at once and gives it its ID. What e stands for must not happen if this fails. The
// Generation comes with it, since a call needs both and has time for one statement.
func (s *Store) Begin(e *Entry) (generation int64, err error) {
	e.bound()
	s.mu.Lock()
	g, leads := s.gathering, s.gathering == nil
	if leads {
		g = &group{written: make(chan struct{})}
		s.gathering = g
	}
	g.entries = append(g.entries, e)
	s.mu.Unlock()
	if leads {
		s.lead(g)
	}
	<-g.written
	return g.generation, g.err
}

func (s *Store) lead(g *group) {
	defer close(g.written)
	s.beginMu.Lock()
	defer s.beginMu.Unlock()
	if s.crowded {
		runtime.Gosched() // lets the calls that are ready to run join
	}
	s.mu.Lock()
	s.gathering = nil
	s.mu.Unlock()
	s.crowded = len(g.entries) > 1

	if g.err = s.intact(); g.err == nil && s.crowded {
		g.err = s.transact(func(tx *sql.Tx) error { return s.insert(g.entries, tx.Stmt(s.begin), tx) })
	} else if g.err == nil {
		g.err = s.insert(g.entries, s.begin, s.DB)
	}
	g.generation = s.generation
	if g.err != nil {
		for _, e := range g.entries {
			e.ID = 0 // it was rolled back, and another entry will get that id
		}
	}
}

// beginEntry inserts only under the generation that is expected, which is cheaper than returning the current one.
const beginEntry = "INSERT INTO audit " + entryColumns + " SELECT ?, ?, ?, ?, ?, ?, ?, ?, ? WHERE (SELECT n FROM generation) = ?"

type querier interface {
	QueryRow(query string, args ...any) *sql.Row
}

func (s *Store) insert(entries []*Entry, begin *sql.Stmt, in querier) error {
	for len(entries) > 0 {
		result, err := begin.Exec(append(entries[0].columns(), s.generation)...)
		if err != nil {
			return err
		}
		if inserted, _ := result.RowsAffected(); inserted == 0 {
			err = in.QueryRow("SELECT n FROM generation").Scan(&s.generation)
		} else {
			entries[0].ID, err = result.LastInsertId()
			entries = entries[1:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}
