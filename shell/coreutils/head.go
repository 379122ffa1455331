package coreutils

import "io"

func head(inv *invocation) {
	e, ok := inv.extent()
	if !ok {
		return
	}
	title := inv.titler()
	for i, name := range inv.inputs() {
		inv.read(name, func(in *input) error {
			title(i)
			if e.sign == '-' {
				_, err := e.splitLast(inv.out, in)
				return err
			}
			beyond, err := e.copyFirst(inv.out, in)
			if err == nil && in.file != nil {
				// Leave the rest to the next command that reads this stdin.
				_, err = in.file.Seek(-int64(len(beyond)), io.SeekCurrent)
			}
			return err
		})
	}
}
