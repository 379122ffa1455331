//go:build !linux

package writes

import "devctl/sys/proc"

// Open lists no files here.
func Open(proc.ID) map[string]bool { return nil }

// Track reports no writes here.
func Track([]string, func(pid int) bool, func(Known)) (stop func()) { return func() {} }
