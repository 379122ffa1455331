package imports

import (
	"slices"
	"strings"
	"testing"

	"devctl/shell"
)

// A word of a command is, to the embedded shell, what it is to Compose.
func FuzzWords(f *testing.F) {
	for _, seed := range []string{"a b", `it's "$SET" \n`, "$$SET `x` $(x) * ~", `${UNSET:-a "b" 'c' $$ \ *}${SET}x`, "${SET:+on}${UNSET:+off}", "${UNSET-${SET}}", `${UNSET:-{"a":1}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		word := parsePhrase(text)
		want, lacking := word.evaluate(map[string]string{"SET": "x y"})
		if lacking != "" || text != printable(text) || slices.ContainsFunc(word.variables(), func(p piece) bool { return !strings.HasSuffix(p.name, "SET") }) {
			return
		}
		got, err := shell.Command{Script: "program " + word.word()}.Expand([]string{"SET=x y"})
		if !slices.Equal(got, []string{"program", want}) {
			t.Errorf("%s is %q (%v), want %q", word.word(), got, err, want)
		}
	})
}
