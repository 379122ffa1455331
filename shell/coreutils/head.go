package coreutils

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
				last, err := e.splitLast(inv.out, in)
				if err != nil {
					return err
				}
				return in.unread(len(last))
			}
			beyond, err := e.copyFirst(inv.out, in)
			if err != nil {
				return err
			}
			return in.unread(len(beyond))
		})
	}
}
