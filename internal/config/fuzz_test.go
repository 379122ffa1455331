package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"devctl/shell"
)

func addConfigs(f *testing.F) {
	for _, m := range mistakes(f) {
		f.Add(m.text)
	}
	for _, s := range snippets(f) {
		f.Add(s.text)
	}
}

// Any text loads, or gives problems that stand inside it.
func FuzzLoad(f *testing.F) {
	addConfigs(f)
	root := files{"apps/web/" + FileName: "tasks.build.dependencies = [':a']"}.write(f)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(root, FileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(t.Context(), root, os.Environ())
		problems, _ := errors.AsType[Problems](err)
		if (cfg == nil) == (len(problems) == 0) {
			t.Fatalf("the config is %v, with the error %v", cfg, err)
		}
		lines := strings.Split(text, "\n")
		for _, p := range problems {
			if p.File != FileName || p.Line == 0 || !utf8.ValidString(text) {
				continue
			}
			if p.Line > len(lines) || p.Column < 1 || p.Column > utf8.RuneCountInString(lines[p.Line-1])+1 {
				t.Errorf("this is outside the file: %v", p)
			}
		}
	})
}

// Any dotenv file gives values, or a Problem that stands inside it.
func FuzzDotenv(f *testing.F) {
	for _, text := range []string{
		"", "A=1\nexport B=\"$A\n${C:-x}\" # note", "A= # note", "A='", "=", "A=${", "A=${B:?}", "A=${services.a.url}",
		"A=1\rB=2\n", "A=1\n\ufeffB=2", "<<<<<<<", "A=\"C:\\new\"\nB=pa$word", "\xff\xfeA\x00",
	} {
		f.Add(text)
	}
	root := f.TempDir()
	path := filepath.Join(root, ".env")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := (&Config{Root: root, reader: withoutPipes()}).Dotenv(path)
		if err == nil {
			for _, doubt := range file.Doubts(func(string) bool { return false }) {
				if doubt.Line > strings.Count(text, "\n")+1 {
					t.Errorf("this is outside the file: %v", doubt)
				}
			}
			_, err = file.Values(func(string) (string, bool) { return "", false })
		}
		if problem, ok := errors.AsType[Problem](err); err != nil && (!ok || problem.Line > strings.Count(text, "\n")+1) {
			t.Errorf("this is outside the file: %v", err)
		}
	})
}

// spelled writes a decoded value so that two decoders' can be compared.
func spelled(value any) string {
	switch value := value.(type) {
	case map[string]any:
		var text []string
		for _, key := range Keys(value) {
			text = append(text, fmt.Sprintf("%q=%s", key, spelled(value[key])))
		}
		return "{" + strings.Join(text, ",") + "}"
	case []any:
		var text []string
		for _, element := range value {
			text = append(text, spelled(element))
		}
		return "[" + strings.Join(text, ",") + "]"
	case float64:
		return fmt.Sprint("float ", value, math.IsNaN(value))
	case string, int64, bool:
		return fmt.Sprintf("%#v", value)
	}
	return "date"
}

// parseTOML agrees with the library's own decoder, but that it takes dates and
// numbers of any size as text.
func FuzzTOML(f *testing.F) {
	addConfigs(f)
	for _, text := range []string{
		"[a.b]\n[a]\nc = 1", "[a]\n[a]", "a.b = 1\n[a]", "a.b = 1\n[a.c]", "[a.b]\n[a]\nb.c = 1", "[a.b.c]\n[a]\nb.d = 1",
		"a = {}\n[a.b]", "a = {}\na.b = 1", "a = {b.c = 1, b.d = 2}", "a = {b = 1, b = 2}", "a = [{b = 1, b.c = 2}]",
		"[[a]]\nb = 1\n[a.c]\n[[a]]\n[a.c]\n[[a.d]]", "a = []\n[[a]]", "[[a]]\n[a]", "[a]\n[[a]]", "[[a.b]]\n[a]\nb.c = 1",
		"a = [0x1F, 0o17, 0b11, 1_000, +1, -0, 1e3, 1_0.5, -inf, +nan, 1979-05-27, 07:32:00]", `"a.b"."" = '\'`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := map[string]any{}
		err := toml.Unmarshal([]byte(text), &want)
		switch got, bad := parseTOML([]byte(text)); {
		case err == nil && bad != nil:
			t.Errorf("it is valid, yet: %s", bad.cause)
		case err == nil && spelled(got) != spelled(want):
			t.Errorf("got %s, want %s", spelled(got), spelled(want))
		case err != nil && bad == nil && !strings.Contains(spelled(got), "date") && !strings.Contains(spelled(got), "float"):
			t.Errorf("it passed, yet: %v", err)
		}
	})
}

// A string's parts lie in order, each where its offset says, and with its
// references put back a Text is what was written.
func FuzzReferences(f *testing.F) {
	for _, text := range []string{
		"", "$", "$$", "${", "a$B${C}${D:-e}", "${A:-${B:-${services.db.port}}}}", "${services.web:api.ports.http}/x",
		"${instance.data_dir}${each.stem}", "${recipes.a.b", "${services.}", "${a.b}", "${A:-$$}é$é",
	} {
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, raw string, variables bool) {
		s := &scanner{text: raw, variables: variables}
		text := Text{Raw: raw, Parts: s.parts(0)}
		for _, fault := range s.flaws {
			if !strings.HasPrefix(raw[fault.offset:], "${") {
				t.Errorf("%q is reported at %d", fault.cause, fault.offset)
			}
		}
		for ref := range text.Refs() {
			if !strings.HasPrefix(raw[ref.offset:], ref.Text) {
				t.Errorf("%s is not at %d", ref.Text, ref.offset)
			}
		}
		last := -1
		for _, part := range text.Parts {
			if part.Offset <= last || !strings.HasPrefix(raw[part.Offset:], part.Literal) {
				t.Errorf("%+v is out of place", part)
			}
			last = part.Offset
		}
		if filled := text.fill(func(ref *Ref) string { return ref.Text }); !variables && filled != raw {
			t.Errorf("it became %q", filled)
		}
	})
}

// A script that is spared the shell's parser would have passed it.
func FuzzPlainCommand(f *testing.F) {
	for _, program := range strings.Fields("go if then elif else fi for while until do done case esac in select function time coproc let declare export a=b a+=b") {
		f.Add(program)
		f.Add(program + " test -run=A,B ./... if")
	}
	f.Fuzz(func(t *testing.T, script string) {
		if err := (shell.Command{Script: script}).Check(); err != nil && isPlainCommand(script) {
			t.Errorf("%q: %v", script, err)
		}
	})
}
