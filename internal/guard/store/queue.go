package store

import (
	"database/sql"
	"fmt"
	"time"
)

const (
	maxQueue   = 10_000
	flushAfter = 50 * time.Millisecond
	retryAfter = time.Second
	pruneEvery = 1000
)

// A row ties the start of an entry to its end.
type row struct {
	// id is 0 until the start is written. Store.flushMu guards it.
	id int64
	// journaled means that a reader may have written the start already, with an id above after.
	journaled bool
	after     int64
}

// A round is a flush that calls wait for.
type round struct {
	done       chan struct{}
	generation int64
	err        error
}

// Begin puts e on record, where it outlasts this process. What e stands for must not happen if this
// fails. It also returns the Generation, as a call needs both.
//
// While the database is as this process's last write left it, a line in the journal will do, which
// takes a fraction of the time of a commit.
func (s *Store) Begin(e *Entry) (generation int64, err error) {
	e.bound()
	if err := s.intact(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	e.row = &row{after: s.seen.newest}
	e.row.journaled = len(s.queue) < maxQueue && s.undisturbed() && s.journal.add(e)
	s.queue = append(s.queue, *e)
	if e.row.journaled {
		defer s.mu.Unlock()
		s.flushIn(flushAfter)
		return s.seen.generation, nil
	}
	if s.awaited == nil {
		s.awaited = &round{done: make(chan struct{})}
		go func() { _ = s.Flush() }() // the round gets the error
	}
	r := s.awaited
	s.mu.Unlock()
	select {
	case <-r.done:
		return r.generation, r.err
	case <-time.After(patience):
		// Each write ahead of this one may wait as long for the same lock.
		return 0, fmt.Errorf("the database is locked, or took over %s to write", patience)
	}
}

// Log queues e, to be written within moments. An entry that went through Begin is updated.
func (s *Store) Log(e Entry) {
	e.bound()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) >= maxQueue {
		s.dropped++
	} else {
		s.queue = append(s.queue, e)
	}
	s.flushIn(flushAfter)
}

func (s *Store) flushIn(wait time.Duration) {
	if s.flushing == nil && !s.closed {
		// A batch that fails stays queued for the next one.
		s.flushing = time.AfterFunc(wait, func() { _ = s.Flush() })
	}
}

// Flush writes the queued entries.
func (s *Store) Flush() error {
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	s.mu.Lock()
	batch, dropped, awaited := s.queue, s.dropped, s.awaited
	if s.flushing != nil {
		s.flushing.Stop()
	}
	s.queue, s.dropped, s.awaited, s.flushing = nil, 0, nil, nil
	journaled := s.journal.size
	s.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	err := s.write(batch, dropped)
	var now sight
	failure := err
	if err == nil {
		if awaited != nil && s.index == nil {
			s.prepareShortcut()
		}
		now, failure = s.look()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen = now; err != nil {
		kept := min(len(batch), maxQueue)
		s.queue, s.dropped = append(batch[:kept], s.queue...), s.dropped+dropped+len(batch)-kept
		s.flushIn(retryAfter)
	} else if s.journal.size == journaled {
		s.journal.clear()
	}
	if awaited != nil {
		awaited.generation, awaited.err = now.generation, failure
		close(awaited.done)
	}
	return err
}

func (s *Store) write(batch []Entry, dropped int) error {
	if dropped > 0 {
		batch = append(batch, Entry{Time: time.Now(), Kind: "admin", Subject: "audit log", Outcome: "lost", Detail: fmt.Sprintf("%d entries came faster than they could be written", dropped)})
	}
	// Most calls start and end within one batch, and are then written once.
	latest := map[*row]*Entry{}
	for i, e := range batch {
		latest[e.row] = &batch[i]
	}
	ids := map[*row]int64{}
	err := s.transact(func(tx *sql.Tx) error {
		adopted, err := find(tx, batch)
		if err != nil {
			return err
		}
		insert, update := tx.Stmt(s.insert), tx.Stmt(s.update)
		for _, e := range batch {
			if e.row == nil {
				_, err = insert.Exec(e.columns()...)
			} else if ids[e.row] == 0 {
				ids[e.row], err = put(insert, update, latest[e.row], max(e.row.id, adopted[e.identity()]))
			}
			if err != nil {
				return err
			}
		}
		return s.prune(tx, len(batch))
	})
	if err == nil {
		for r, id := range ids {
			r.id = id
		}
	}
	return err
}

// put updates the row of that id, or for 0 makes one.
func put(insert, update *sql.Stmt, e *Entry, id int64) (int64, error) {
	if id != 0 {
		_, err := update.Exec(e.Server, e.Outcome, e.Detail, e.Duration.Microseconds(), id)
		return id, err
	}
	result, err := insert.Exec(e.columns()...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *Store) prune(tx *sql.Tx, added int) error {
	due := s.written == 0 || s.written/pruneEvery != (s.written+added)/pruneEvery
	if s.written += added; !due {
		return nil
	}
	_, err := tx.Exec(`DELETE FROM audit WHERE id <= (SELECT max(id) FROM audit) - ?1;
		DELETE FROM audit WHERE id < (SELECT id FROM audit WHERE time >= ?2 ORDER BY id LIMIT 1);
		DELETE FROM alerts WHERE id <= (SELECT max(id) FROM alerts) - ?3`, MaxEntries, stamp(time.Now().Add(-MaxAge)), maxAlerts)
	return err
}
