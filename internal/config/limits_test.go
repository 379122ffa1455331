package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// layered is a config of n tasks in ten layers, each needing two of the last.
func layered(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "[tasks.t%d]\ncommand = \"echo %[1]d\"\n", i)
		if below := i - n/10; below > 0 {
			fmt.Fprintf(&text, "dependencies = [\"t%d\", \"t%d\"]\n", below, below-1)
		}
	}
	return text.String()
}

// Each limit of docs/config.md that Load enforces holds to the unit, and is named.
func TestLimits(t *testing.T) {
	one := func(text string) files { return files{FileName: text} }
	for _, c := range []struct {
		limit   int
		refusal string
		config  func(n int) files
	}{
		{16 << 20, "limit of 16 MiB", func(n int) files { return one(strings.Repeat("#", n)) }},
		{50_000, "the limit is 50000", func(n int) files {
			var text strings.Builder
			for i := range n {
				fmt.Fprintf(&text, "tasks.t%d = 'true'\n", i)
			}
			return one(text.String())
		}},
		{16, "includes are nested more than 16 deep", func(n int) files {
			nested := files{strings.Repeat("a/", n) + FileName: ""}
			for i := range n {
				nested[strings.Repeat("a/", i)+FileName] = "include.a = 'a'"
			}
			return nested
		}},
		{128, "from 1 to 128 characters", func(n int) files { return one("tasks." + strings.Repeat("a", n) + " = 'true'") }},
		{32, "defaults are nested more than 32 deep", func(n int) files {
			return one("env.A = '" + strings.Repeat("${B:-", n) + strings.Repeat("}", n) + "'")
		}},
		{365 * 86400, "at most 31536000", func(n int) files {
			return one(fmt.Sprintf("tasks.a = { command = 'true', timeout_seconds = %d }", n))
		}},
	} {
		t.Run(c.refusal, func(t *testing.T) {
			c.config(c.limit).load(t)
			if got := c.config(c.limit + 1).problems(t); !strings.Contains(got.Error(), c.refusal) {
				t.Errorf("one past the limit gives: %v", got)
			}
		})
	}
}

func TestADotenvFileCannotDoubleWithoutEnd(t *testing.T) {
	_, err := dotenvValues(t, "A=x\n"+strings.Repeat("A=$A$A\n", 64))
	if err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1, 1000, 10_000} {
		root := files{FileName: layered(n)}.write(b)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(b.Context(), root, os.Environ()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
