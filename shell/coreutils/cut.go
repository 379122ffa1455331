package coreutils

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// positions are ranges of bytes or fields, counted from 1.
type positions [][2]int

func parsePositions(list string) (positions, error) {
	var all positions
	for item := range strings.SplitSeq(strings.ReplaceAll(list, " ", ","), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(cmp.Or(from, "1"))
		last, lastErr := strconv.Atoi(cmp.Or(to, strconv.Itoa(math.MaxInt)))
		if errors.Join(firstErr, lastErr) != nil || from+to == "" || first < 1 || last < first {
			return nil, fmt.Errorf("invalid list '%s'; write it like 2, 1,3 or 2-4, counting from 1", list)
		}
		all = append(all, [2]int{first, last})
	}
	return all, nil
}

func (p positions) has(n int) bool {
	return slices.ContainsFunc(p, func(r [2]int) bool { return r[0] <= n && n <= r[1] })
}

func cut(inv *invocation) {
	lists := slices.Concat(inv.values("bytes"), inv.values("characters"), inv.values("fields"))
	if len(lists) != 1 {
		inv.fail("give one list, with -b, -c or -f")
		return
	}
	listed, err := parsePositions(lists[0])
	delimiter := "\t"
	if inv.has("delimiter") {
		delimiter = cmp.Or(inv.last("delimiter").value, "\x00")
	}
	switch {
	case err != nil:
		inv.fail("%s", err)
	case len(delimiter) != 1:
		inv.fail("the delimiter must be one character, not '%s'", delimiter)
	case !inv.has("fields") && inv.has("delimiter", "only-delimited", "output-delimiter"):
		inv.fail("-d, -s and --output-delimiter go with -f")
	case delimiter == "\n":
		inv.fail("devctl's portable version can't cut at newlines; pick lines with sed -n")
	}
	if inv.status != 0 {
		return
	}
	complement := inv.has("complement")
	wanted := func(n int) bool { return listed.has(n) != complement }
	each := func(line []byte) {
		for i := range line {
			if wanted(i + 1) {
				inv.write(line[i : i+1])
			}
		}
		inv.print("\n")
	}
	if inv.has("fields") {
		each = inv.fieldCutter([]byte(delimiter), wanted)
	}
	for _, name := range inv.inputs() {
		inv.eachRecord(name, '\n', each)
	}
}

func (inv *invocation) fieldCutter(delimiter []byte, wanted func(int) bool) func(line []byte) {
	joiner, onlyDelimited := string(delimiter), inv.has("only-delimited")
	if inv.has("output-delimiter") {
		joiner = cmp.Or(inv.last("output-delimiter").value, "\x00")
	}
	return func(line []byte) {
		if !bytes.Contains(line, delimiter) {
			if !onlyDelimited {
				inv.printRecord(line, '\n')
			}
			return
		}
		n, gap := 0, ""
		for field := range bytes.SplitSeq(line, delimiter) {
			n++
			if wanted(n) {
				inv.print(gap)
				inv.write(field)
				gap = joiner
			}
		}
		inv.print("\n")
	}
}
