//go:build !linux

package batch

import "syscall"

// diesWithParent has no equivalent here: an orphan ends at its own --timeout.
func diesWithParent() *syscall.SysProcAttr { return nil }
