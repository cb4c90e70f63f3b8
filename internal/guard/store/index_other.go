//go:build !linux

package store

// Elsewhere than on Linux the index is not read, so each call gets a commit.
type (
	index  struct{}
	commit struct{}
)

func openIndex(string) *index     { return nil }
func (*index) lastCommit() commit { return commit{} }
func (*index) locked() bool       { return true }
