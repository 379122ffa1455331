// Package ipc is a control channel that only this user can reach, named by
// a path: a socket on Unix, and loopback TCP with tokens on Windows.
package ipc
