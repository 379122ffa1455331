// Package trace tells which paths a process and its descendants use. It works on
// Linux, by seccomp's user notification, and needs no privilege: the kernel holds
// each call that takes a path until a Listener in another process has seen it.
package trace

// An Op is what a call does with a path.
type Op uint8

// The operations.
const (
	Look  Op = iota // asks about it, as stat does
	Read            // opens it to read or list it, runs it, or links to it
	Edit            // opens it to read and write, or moves it away
	Write           // makes, changes or removes it
	Move            // moves a file or a whole folder there
	MakeFolder
)

// An Access is a call that is about to be made, and may yet fail.
type Access struct {
	PID  int // of the thread
	Op   Op
	Path string // absolute, but not clean
	// Follows says that a symlink at the end of the path is followed.
	Follows bool
}
