//go:build !linux

package cores

func relaxTimers() {}
