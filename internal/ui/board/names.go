package board

import (
	"slices"
	"strings"
)

// Abbreviate shortens to a width, in runes, those of the names that are wider. It cuts
// each where what is left fits no other name, if there is such a place.
func Abbreviate(names []string, width int) map[string]string {
	short := make(map[string]string, len(names))
	for _, name := range names {
		short[name] = abbreviate(name, names, max(width, 4))
	}
	return short
}

func abbreviate(name string, names []string, width int) string {
	runes := []rune(name)
	if len(runes) <= width {
		return name
	}
	rival := func(fits func(other string) bool) bool {
		return slices.ContainsFunc(names, func(other string) bool { return other != name && fits(other) })
	}
	ends := func(tail int) (string, string) { return string(runes[:width-1-tail]), string(runes[len(runes)-tail:]) }
	for i := range width { // a longer end first, and then a longer beginning
		tail := width/2 + i
		if tail >= width {
			tail = width - 1 - i
		}
		if head, end := ends(tail); !rival(func(other string) bool { return strings.HasPrefix(other, head) && strings.HasSuffix(other, end) }) {
			return head + "…" + end
		}
	}
	for from := 1; from+width-2 < len(runes); from++ {
		if middle := string(runes[from : from+width-2]); !rival(func(other string) bool { return strings.Contains(other, middle) }) {
			return "…" + middle + "…"
		}
	}
	head, end := ends(width / 2)
	return head + "…" + end
}

// Fits reports whether a name holds every word that was typed, in any letter case.
func Fits(name, typed string) bool {
	name = strings.ToLower(name)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(typed)), func(word string) bool { return !strings.Contains(name, word) })
}
