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
		g.err = s.transact(func(tx *sql.Tx) error { return g.insert(tx.Stmt(s.begin)) })
	} else if g.err == nil {
		g.err = g.insert(s.begin)
	}
	if g.err != nil {
		for _, e := range g.entries {
			e.ID = 0 // it was rolled back, and another entry will get that id
		}
	}
}

func (g *group) insert(statement *sql.Stmt) error {
	for _, e := range g.entries {
		if err := statement.QueryRow(e.columns()...).Scan(&e.ID, &g.generation); err != nil {
			return err
		}
	}
	return nil
}
