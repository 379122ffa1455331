package imports_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 8, "how many Compose projects to generate")

func TestGeneratedFilesMeanWhatTheyDoToCompose(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 1))}
			compare(t, []string{
				"compose.yaml", g.file(true), "compose.override.yaml", g.file(false),
				".env", "DOT=dot\nBLANK=\nBOTH=from dot\nPORT=3000\nDERIVED=${BOTH}/${DOT}\nAPI_TOKEN=hunter2\n",
				"shell", "SHELLS=a b\nBOTH=from shell\nHOLLOW=\nDOLLAR=$DOT\n",
				"a.env", "A=file a\nBOTH=file a\nUSES=${DOT}-${BOTH}-${NONE:-x}\nSHELLS\nPORT=1\n",
				"b.env", "A='$file b'\nB=\"two\\nlines\"\nLATER=${USES:-none}\n",
			})
		})
	}
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) some(most int, separator string, one func() string) string {
	parts := make([]string, 1+g.IntN(most))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, separator)
}

func (g generator) name() string {
	return g.pick("DOT", "BLANK", "BOTH", "SHELLS", "HOLLOW", "DOLLAR", "DERIVED", "NONE", "UID", "PORT", "A", "API_TOKEN", "COMPOSE_PROJECT_NAME")
}

func (g generator) phrase(depth int) string {
	return g.some(3, "", func() string {
		switch kind := g.IntN(6); {
		case kind == 0:
			return g.pick("$"+g.name()+".", "${"+g.name()+"}")
		case kind < 3 && depth < 2:
			return "${" + g.name() + g.pick("-", ":-", "+", ":+") + g.phrase(depth+1) + "}"
		case kind == 3 && depth == 0:
			return g.pick("$$", "$$DOT", "$${DOT}", "$${vars.x}", "{a}", "${DOT:?no}", "${BLANK?no}")
		}
		return g.pick("x", "two words", "a=b", "é", "*", "#", "~", "localhost:8000", "1")
	})
}

func (g generator) command() string {
	if g.IntN(2) == 0 {
		return "[run, " + g.some(3, ", ", func() string { return strconv.Quote(g.phrase(0)) }) + "]"
	}
	return strconv.Quote("run " + g.some(4, " ", func() string {
		text := g.phrase(0)
		return g.pick(text, text, `"`+text+`"`, "'"+text+"'", `a\ b`, `"a\"b\n"`, `'a\b'`, `""`, "$$(a b)", "`a b`", g.pick("&& b", "2>f", "; c", "|d"))
	}))
}

// distinct joins a few items, no two of which have the same key.
func (g generator) distinct(keys []string, item func(key string) string) string {
	var items []string
	for _, i := range g.Perm(len(keys))[:1+g.IntN(min(4, len(keys)))] {
		items = append(items, item(keys[i]))
	}
	return strings.Join(items, ", ")
}

func (g generator) variables() string {
	names := []string{"A", "B", "DOT", "BOTH", "BLANK", "NONE", "PORT", "SHELLS", "a.b-c"}
	if g.IntN(2) == 0 {
		return "[" + g.distinct(names, func(name string) string { return g.pick(name, name+"=", strconv.Quote(name+"="+g.phrase(0))) }) + "]"
	}
	return "{" + g.distinct(names, func(name string) string {
		return name + ": " + g.pick("null", g.pick("1.10", "010", "0x1F", "True", "yes", "1e3", "'1.10'", "1.2.3", "-5"), strconv.Quote(g.phrase(0)), strconv.Quote(g.phrase(0)))
	}) + "}"
}

func (g generator) volumes() string {
	return "[" + g.distinct([]string{"/a", "/b", "/c/d", "/e"}, func(target string) string {
		source := g.pick("data", ".", "./x", "../y/", "/abs", "~/z", "${PWD}/p", "${NONE:-./q}", "./${DOT}")
		return g.pick(target, strconv.Quote(source+":"+target+g.pick("", ":ro", ":rw", ":ro,z", ":cached")),
			"{type: bind, source: rel, target: "+target+"}", "{type: volume, source: data, read_only: true, target: "+target+"}")
	}) + "]"
}

func (g generator) health() string {
	return "{" + g.distinct([]string{"test", "interval", "timeout", "retries"}, func(key string) string {
		switch text := strconv.Quote("x" + g.phrase(0)); key {
		case "test":
			return "test: " + g.pick(text, "[CMD, probe, "+text+"]", "[CMD-SHELL, "+text+"]", "[NONE]")
		case "retries":
			return "retries: " + g.pick("1", "12", `"${NONE:-5}"`)
		}
		return key + ": " + g.pick("5s", "1m30s", "250ms", `"${NONE:-2s}"`)
	}) + "}"
}

// file writes the main file, or one to lay over it.
func (g generator) file(main bool) string {
	text := "volumes: {data: {}}\nservices:\n"
	for i := range 12 {
		text += fmt.Sprintf("  s%d:\n    image: \"app%[1]d:${%s:-1}\"\n", i, g.pick("DOT", "NONE", "BLANK"))
		add := func(key, value string) {
			if g.IntN(3) == 0 || main && g.IntN(2) == 0 {
				if !main && g.IntN(5) == 0 {
					value = g.pick("!reset null", "!override "+value)
				}
				text += "    " + key + ": " + value + "\n"
			}
		}
		// One step only: in a longer chain, Compose loses a value that is set, changed and set back.
		if main && i >= 4 && g.IntN(2) == 0 {
			text += fmt.Sprintf("    extends: s%d\n", g.IntN(4))
		}
		add("command", g.command())
		add("entrypoint", g.command())
		add("environment", g.variables())
		add("env_file", g.pick("a.env", "[b.env]", "[a.env, b.env]", ".env", "[{path: absent.env, required: false}, a.env]"))
		add("volumes", g.volumes())
		add("healthcheck", g.health())
		add("ports", g.pick("[80]", "[9092, 53/udp]"))
		if g.IntN(4) == 0 {
			add("build", g.pick("./ctx", "{context: ., args: "+g.variables()+"}"))
		}
	}
	return text
}
