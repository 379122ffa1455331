package trace

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

// olderCalls are those that take no folder's descriptor, which arm64 never had.
func olderCalls() map[int32][]operand { return nil }
