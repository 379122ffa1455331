package config

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"devctl/sys/glob"
)

func TestABuildsSourcesAreItsContextLessWhatIsIgnored(t *testing.T) {
	tree := []string{"a.md", "keep.md", "{x}", "src/b.md", "src/main.go", "deps/one/index.js", "deps/two/index.js"}
	for _, c := range []struct {
		name, engine string
		ignore       files
		without      string // the files of the tree that are no sources
	}{
		{name: "no ignore file"},
		{name: "patterns start at the top", ignore: files{".dockerignore": "# a note\r\n*.md\r\n!keep.md\r\n/deps/\r\n"}, without: "a.md deps/one/index.js deps/two/index.js"},
		{name: "any depth", ignore: files{".dockerignore": "**/*.md\n{x}\n"}, without: "a.md keep.md {x} src/b.md"},
		{name: "all but", ignore: files{".dockerignore": "*\n!src/*.go\n! deps/two\n"}, without: "a.md keep.md {x} src/b.md deps/one/index.js"},
		{name: "an exception with no exact glob", ignore: files{".dockerignore": "*\n!**.md\n"}},
		{name: "the Dockerfile's own", ignore: files{".dockerignore": "src\n", "Dockerfile.dockerignore": "a.md\n"}, without: "a.md"},
		{name: "engines differ", ignore: files{".dockerignore": "src\na.md\n", ".containerignore": "a.md\ndeps\n"}, without: "a.md"},
		{name: "one engine", engine: `, engine = "podman"`, ignore: files{".dockerignore": "src\n", ".containerignore": "a.md\n"}, without: "a.md"},
	} {
		t.Run(c.name, func(t *testing.T) {
			all := files{FileName: `services.app.container = { build = "."` + c.engine + ` }`, "Dockerfile": "FROM golang AS b\nfrom --platform=x postgres:16\n"}
			maps.Copy(all, c.ignore)
			for _, name := range tree {
				all[name] = ""
			}
			cfg, err := Load(t.Context(), all.write(t), os.Environ())
			if err != nil {
				t.Fatal(err)
			}
			var patterns []string
			for _, source := range cfg.Tasks["app#build"].Sources {
				patterns = append(patterns, source.Raw)
			}
			found, _, err := glob.Files(cfg.Root, patterns)
			without := strings.Join(slices.DeleteFunc(slices.Clone(tree), func(name string) bool { return slices.Contains(found, name) }), " ")
			if err != nil || without != c.without || !slices.Contains(found, "Dockerfile") {
				t.Errorf("%q gives %q, %v; want all but %q", patterns, found, err, c.without)
			}
			if origin := cfg.Services["app"].Container.Origin(); origin != "postgres:16" {
				t.Errorf("it starts from %q", origin)
			}
		})
	}
}

func TestABuildNeedsOnlyTheTasksThatNeedNoService(t *testing.T) {
	cfg, err := Load(t.Context(), files{FileName: `
services.db = "db"
tasks = { compile = "cc", migrate = { command = "m", dependencies = ["db"] } }
services.app = { dependencies = ["db", "compile", "migrate"], container.build = "." }
`}.write(t), os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	if needs, after := cfg.Graph.Reach([]string{"app#build"}, nil), cfg.Tasks["app#build"].After; !slices.Equal(needs, []string{"compile"}) || !slices.Equal(after, []string{"migrate"}) {
		t.Errorf("it needs %q, and comes after %q", needs, after)
	}
}

func TestMistakesInAContainerAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`container = { image = "i", build = "." }`:                                       "both an image and a build",
		`container.build = "https://example.com/x.git"`:                                  "must be a folder",
		`container = { image = "i", platform = "amd64" }`:                                "must be like linux/amd64",
		`container = { image = "i", hostname = "a b" }`:                                  "can't be a host's name",
		`container = { image = "i", extra_hosts.a = "b" }`:                               "must be an IP address or host-gateway",
		`container = { image = "i", shm_size = "big" }`:                                  "not an amount of memory",
		`container = { image = "i", tmpfs = ["tmp"] }`:                                   "needs an absolute path",
		`container = { image = "i", devices = ["fuse"] }`:                                "is not a device",
		`container = { image = "i", ulimits.files = 1 }`:                                 "is no resource",
		`container = { image = "i", ulimits.nofile.soft = 1 }`:                           "needs both soft and hard",
		`container = { image = "i", ulimits.nofile = { soft = 2, hard = 1 } }`:           "soft limit above its hard one",
		`container = { image = "i", labels."devctl.stack" = "x" }`:                       "can't be a label",
		"ports.http = 80\n" + `container = { image = "i", network = "none" }`:            "which nothing could reach",
		`container = { image = "i", volumes = ["data:/d"], seed.data = "./other" }`:      `seeds the volume data from "./seed"`,
		"command = 'x'\nhealth.tcp = 'dns'\nports.dns = { port = 53, protocol = 'udp' }": "names a UDP port",
		"command = 'x'\nrestart.max_retries = 'forever'":                                 `"unlimited" or a whole number`,
		"command = 'x'\n[tasks.t]\ncommand = 'cp \"$@\" /d'\ncontainer.image = 'i'":      "arguments go at its end",
		"command = 'x'\n[tasks.t]\ncontainer = { image = 'i', ports.http = 80 }":         "is a task, so it has no ports",
	} {
		const seeded = `services.z.container = { image = "i", volumes = ["data:/d"], seed.data = "./seed" }`
		_, err := Load(t.Context(), files{FileName: seeded + "\n[services.s]\n" + text}.write(t), os.Environ())
		if problems := ProblemsIn(err); len(problems) != 1 || !strings.Contains(problems[0].Text(), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}
