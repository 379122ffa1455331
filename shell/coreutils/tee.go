package coreutils

import (
	"cmp"
	"io"
	"os"
)

func tee(inv *invocation) {
	how := os.O_TRUNC
	if inv.has("append") {
		how = os.O_APPEND
	}
	all := []io.Writer{inv.out}
	for _, name := range inv.operands {
		if out, err := inv.create(name, how, 0o666); inv.check(err, "write", name) {
			b := &branch{to: out}
			defer func() { inv.check(cmp.Or(b.err, out.Close()), "write", name) }()
			all = append(all, b)
		}
	}
	inv.read("-", func(in *input) error {
		_, err := io.Copy(io.MultiWriter(all...), in)
		return err
	})
}

// branch keeps a file's failure to itself, so that tee goes on with the others.
type branch struct {
	to  io.Writer
	err error
}

func (b *branch) Write(p []byte) (int, error) {
	if b.err == nil {
		_, b.err = b.to.Write(p)
	}
	return len(p), nil
}
