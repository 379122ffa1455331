package coreutils

import (
	"os"
	"time"
)

func touch(inv *invocation) {
	inv.need(1, "FILE...")
	when, err := inv.givenTime()
	if err != nil {
		inv.fail("%s", err)
		return
	}
	var accessed, modified time.Time // zero leaves one as it is
	if inv.has("a") || !inv.has("m") {
		accessed = when
	}
	if inv.has("m") || !inv.has("a") {
		modified = when
	}
	for _, name := range inv.operands {
		if IsDevice(name) || name == "-" {
			continue
		}
		_, err := inv.stat(name)
		if isMissing(err) {
			if inv.has("no-create") {
				continue
			}
			var f *output
			if f, err = inv.create(name, os.O_APPEND, 0o666); err == nil {
				err = f.Close()
			}
		}
		switch {
		case err != nil:
		case accessed.Equal(modified) && !inv.has("reference", "date", "t"):
			err = touchNow(inv.path(name))
		default:
			err = os.Chtimes(inv.path(name), accessed, modified)
		}
		inv.check(err, "touch", name)
	}
}
