package trace

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// olderCalls are those that take no folder's descriptor.
func olderCalls() map[int32][]operand {
	look := []operand{{dir: cwd, path: 0, op: Look, follows: true}}
	return map[int32][]operand{
		unix.SYS_OPEN:    {{dir: cwd, path: 0, flags: 1}},
		unix.SYS_CREAT:   {{dir: cwd, path: 0, op: Write, follows: true}},
		unix.SYS_CHMOD:   {{dir: cwd, path: 0, op: Write, follows: true}},
		unix.SYS_MKDIR:   {{dir: cwd, path: 0, op: MakeFolder}},
		unix.SYS_UNLINK:  {{dir: cwd, path: 0, op: Write}},
		unix.SYS_SYMLINK: {{dir: cwd, path: 1, op: Write}},
		unix.SYS_LINK:    {{dir: cwd, path: 0, op: Read}, {dir: cwd, path: 1, op: Write}},
		unix.SYS_RENAME:  {{dir: cwd, path: 0, op: Edit}, {dir: cwd, path: 1, op: Move}},
		unix.SYS_STAT:    look,
		unix.SYS_LSTAT:   look,
		unix.SYS_ACCESS:  look,
	}
}
