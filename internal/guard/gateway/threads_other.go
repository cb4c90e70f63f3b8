//go:build !linux

package gateway

func relaxTimers() {}
