package config

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite testdata/mistakes.txt and the tables in docs/config.md")

// files maps paths in a checkout to their texts.
type files map[string]string

func (fs files) write(t testing.TB) (root string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range fs {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func (fs files) load(t testing.TB) *Config {
	t.Helper()
	cfg, err := Load(t.Context(), fs.write(t), os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func (fs files) problems(t testing.TB) Problems {
	t.Helper()
	cfg, err := Load(t.Context(), fs.write(t), os.Environ())
	problems, ok := errors.AsType[Problems](err)
	if !ok || cfg != nil {
		t.Fatalf("it loaded with the error %v", err)
	}
	return problems
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := readText(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// golden checks that a file holds text or, with -update, makes it so.
func golden(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	old := strings.Split(read(t, path)+"\n(the end)", "\n")
	for i, line := range strings.Split(text+"\n(the end)", "\n") {
		if line != old[i] {
			t.Fatalf("%s:%d has\n%s\nbut today it would be\n%s\nIf that is right, run go test ./internal/config -update", path, i+1, old[i], line)
		}
	}
}

const mistakesFile = "testdata/mistakes.txt"

// A mistake is a section of mistakesFile: "=== title", a config, and its
// problems, each after "! ".
type mistake struct{ title, text string }

func mistakes(t testing.TB) (all []mistake) {
	for _, section := range strings.Split("\n"+read(t, mistakesFile), "\n=== ")[1:] {
		title, rest, _ := strings.Cut(section, "\n")
		text, _, _ := strings.Cut(rest, "\n! ")
		all = append(all, mistake{title, strings.TrimSpace(text)})
	}
	return all
}

func TestMistakes(t *testing.T) {
	var sections []string
	for _, m := range mistakes(t) {
		problems := files{FileName: m.text}.problems(t)
		section := "=== " + m.title + "\n" + m.text + "\n"
		for _, p := range problems {
			section += "! " + p.Error() + "\n"
			if p.Line == 0 {
				t.Errorf("no line in %v", p)
			}
		}
		sections = append(sections, section)
		for name, save := range savings {
			if saved := (files{FileName: save(m.text)}).problems(t); saved.Error() != problems.Error() {
				t.Errorf("%s, saved with %s, has other problems:\n%v", m.title, name, saved)
			}
		}
	}
	golden(t, mistakesFile, strings.Join(sections, "\n"))
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
		return encoded
	}
}

// savings are the ways in which editors save a text.
var savings = map[string]func(string) string{
	"a BOM":    func(text string) string { return "\ufeff" + text },
	"CRLF":     crlf,
	"UTF-16LE": utf16(unicode.LittleEndian),
	"UTF-16BE": utf16(unicode.BigEndian),
}
