package batch

import "syscall"

// diesWithParent also keeps a terminal's Ctrl-C from reaching the child first, which would pass for its failure.
func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
