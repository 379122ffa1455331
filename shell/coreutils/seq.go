package coreutils

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

func seq(inv *invocation) {
	texts := inv.operands
	switch len(texts) {
	case 1:
		texts = []string{"1", "1", texts[0]}
	case 2:
		texts = []string{texts[0], "1", texts[1]}
	case 3:
	default:
		inv.fail("it takes one to three numbers; usage: seq [FIRST [STEP]] LAST")
		return
	}
	var numbers [3]big.Rat // exact, so that 0.1 steps reach their end
	var places [3]int
	for i, text := range texts {
		text = strings.TrimLeft(text, " \t") // as macOS's wc pads it
		whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
		if !isNumber(whole + fraction) {
			inv.fail("invalid number '%s'", text)
			return
		}
		if _, ok := numbers[i].SetString(text); !ok {
			inv.fail("invalid number '%s'", text)
			return
		}
		places[i] = len(fraction)
	}
	n, step, last := &numbers[0], &numbers[1], &numbers[2]
	show := inv.seqFormat(texts, max(places[0], places[1]))
	if step.Sign() == 0 {
		inv.fail("the step is 0")
	}
	if inv.status != 0 || n.Cmp(last) == step.Sign() {
		return
	}
	separator := "\n"
	if inv.has("separator") {
		separator = inv.last("separator").value
	}
	inv.print(show(n))
	for n.Add(n, step).Cmp(last) != step.Sign() && !inv.stopped() {
		inv.print(separator)
		inv.print(show(n))
	}
	inv.print("\n")
}

func (inv *invocation) seqFormat(operands []string, places int) func(*big.Rat) string {
	if inv.has("format") {
		format := inv.last("format").value
		match := regexp.MustCompile(`^((?:[^%]|%%)*%[-+ 0]*\d*)(\.\d+)?([efg](?:[^%]|%%)*)$`).FindStringSubmatch(format)
		switch {
		case inv.has("equal-width"):
			inv.fail("give only one of -f and -w")
		case match == nil:
			inv.fail("invalid format '%s'; it needs one %%g, %%f or %%e", format)
		case match[2] == "":
			format = match[1] + ".6" + match[3] // C's default, where Go's %g has none
		}
		return func(n *big.Rat) string {
			value, _ := n.Float64()
			return fmt.Sprintf(format, value)
		}
	}
	width := 0 // of the sign and the whole part
	if inv.has("equal-width") {
		for _, text := range []string{operands[0], operands[2]} {
			whole, _, _ := strings.Cut(strings.TrimLeft(text, " \t+"), ".")
			if whole == "" || whole == "-" {
				whole += "0"
			}
			width = max(width, len(whole))
		}
	}
	return func(n *big.Rat) string {
		text := n.FloatString(places)
		whole, _, _ := strings.Cut(text, ".")
		digits := strings.TrimPrefix(text, "-")
		return text[:len(text)-len(digits)] + strings.Repeat("0", max(width-len(whole), 0)) + digits
	}
}
