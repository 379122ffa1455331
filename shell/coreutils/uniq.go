package coreutils

import (
	"bytes"
	"fmt"
)

func uniq(inv *invocation) {
	if len(inv.operands) > 1 {
		inv.fail("extra operand '%s'; devctl's portable version reads one file, and writes to stdout", inv.operands[1])
		return
	}
	counted, repeated, unique, ignoreCase := inv.has("count"), inv.has("repeated"), inv.has("unique"), inv.has("ignore-case")
	// A line is printed at once unless that depends on those after it.
	waits := counted || repeated || unique
	var first []byte
	count := 0
	finish := func() {
		if !waits || count == 0 || count == 1 && repeated || count > 1 && unique {
			return
		}
		if counted {
			fmt.Fprintf(inv.out, "%7d ", count)
		}
		inv.printRecord(first, '\n')
	}
	inv.eachRecord(inv.inputs()[0], '\n', func(line []byte) {
		if count > 0 && (bytes.Equal(line, first) || ignoreCase && bytes.Equal(upperASCII(line), upperASCII(first))) {
			count++
			return
		}
		finish()
		first, count = append(first[:0], line...), 1
		if !waits {
			inv.printRecord(line, '\n')
		}
	})
	finish()
}
