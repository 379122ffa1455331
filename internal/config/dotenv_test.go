package config

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func dotenvValues(t *testing.T, text string) (map[string]string, error) {
	t.Helper()
	cfg := files{FileName: "", ".env": text}.load(t)
	file, err := cfg.Dotenv(filepath.Join(cfg.Root, ".env"))
	if err != nil {
		return nil, err
	}
	return file.Values(func(string) (string, bool) { return "", false })
}

func TestDotenvHoweverItIsSaved(t *testing.T) {
	want := map[string]string{"A": "héllo", "B": "one\ntwo", "C": "last"}
	for how, save := range savings {
		if got, err := dotenvValues(t, save("A=héllo\n# note\nB=\"one\ntwo\"\nC=last")); !maps.Equal(got, want) {
			t.Errorf("with %s: %q, %v", how, got, err)
		}
	}
}

func TestDotenvKeepsHarmlessCarriageReturns(t *testing.T) {
	want := map[string]string{"A": "1", "B": "x\ry"}
	if got, err := dotenvValues(t, "A=1\r\r\nB='x\ry'\r\r\n"); !maps.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestDotenvMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"# note\rA=1\r":                      ".env:1:7: a line ends with a lone carriage return",
		"# note\rA=1\nB=2\n":                 ".env:1:7: a line ends with a lone carriage return",
		"A=1\nB=2\rexport C=3\n":             ".env:2:4: a line ends with a lone carriage return",
		"\xff\xfeA\x00=\x001\x00\n\x00B=2\n": ".env: cannot read it: it begins as UTF-16",
		"# one\n\nA=1\n\ufeffB=2\n":          ".env:4:1: this is a non-breaking or invisible space",
		"A=1\nexport B\u200b=2\n":            ".env:2:9: this is a non-breaking or invisible space",
		"A='1\n2'\n<<<<<<< HEAD\nB=2\n":      ".env:3:1: the file has an unresolved merge conflict",
		"```sh\nA=1\n```\n":                  ".env:1:1: this is a Markdown fence",
		"A=caf\xe9\n":                        ".env:1:6: this is not UTF-8",
		"A=1\n=2\n":                          ".env:2:1: this line is not NAME=value",
		"A=1\nset B=2\n":                     ".env:2:1: this line is not NAME=value",
		"A='${'\nB=${A}\nC=x${!}\n":          ".env:3:1: a value has a ${",
		"# ${B:?}\nA=${B:?give me one}\n":    ".env:2:1: it requires the variable B",
	} {
		if _, err := dotenvValues(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
