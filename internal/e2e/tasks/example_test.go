package tasks

import (
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestCProjectExample(t *testing.T) {
	testenv.Program(t, "gcc")
	t.Parallel()
	p := testenv.NewProject(t, "")
	p.Env = append(p.Env, "CC=", "CFLAGS=")
	p.CopyExample("c-project")
	p.OK("run", "clean")
	greets := func(greeting string, compiled int) {
		t.Helper()
		result := expect(t, p, "", "run", "greet", "--", "world")
		if strings.TrimSpace(result.Stdout) != greeting || strings.Count(result.Stderr, ".c]: running") != compiled {
			t.Fatalf("want %q after compiling %d files, got %v", greeting, compiled, result)
		}
	}
	greets("Hello, World!", 3)
	expect(t, p, "^link: up to date", "run", "test")

	greet, header := p.Read("src/greet.c"), p.Read("include/greet.h")
	p.Write("src/greet.c", strings.Replace(greet, `%s!`, `%s?`, 1))
	greets("Hello, World?", 1)
	p.Write("include/greet.h", strings.Replace(header, "Hello", "Howdy", 1))
	greets("Howdy, World?", 3)
	if result := p.Run("run", "test"); result.Code != 1 {
		t.Fatalf("the test passes a wrong greeting: %v", result)
	}

	p.Write("src/greet.c", greet)
	p.Write("include/greet.h", header)
	greets("Hello, World!", 0) // from the cache

	remove(t, p, "src/capitalize.c")
	if result := p.Run("run", "link"); result.Code == 0 || !strings.Contains(result.Stderr, "capitalize") {
		t.Fatalf("it linked the object of a deleted file: %v", result)
	}
}
