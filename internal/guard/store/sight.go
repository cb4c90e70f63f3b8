package store

// A sight is the database just after a write of this process. The zero value stands for a failed one.
type sight struct {
	generation int64
	// newest is the id of the last entry.
	newest int64
	// commit is what the index showed. It is read first, so the rest is at least as new.
	commit commit
}

func (s *Store) look() (now sight, err error) {
	if s.index != nil {
		now.commit = s.index.lastCommit()
	}
	if err := s.DB.QueryRow("SELECT n, (SELECT coalesce(max(id), 0) FROM audit) FROM generation").Scan(&now.generation, &now.newest); err != nil {
		return sight{}, err
	}
	return now, nil
}

// undisturbed reports whether the last write succeeded, and nobody has changed or locked the database since.
func (s *Store) undisturbed() bool {
	return s.seen.commit != commit{} && (s.writing.Load() || !s.index.locked()) && s.index.lastCommit() == s.seen.commit
}

// prepareShortcut opens what Begin needs to do without a commit. If that fails, each call gets one.
func (s *Store) prepareShortcut() {
	index := openIndex(s.path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index = index; index != nil {
		s.journal.open(s.journals())
	}
}
