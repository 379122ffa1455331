// Package tasks tests freshness, the cache and watching in the real binary, where
// a script won't do.
package tasks

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"devctl/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// expect runs devctl, which must succeed with progress that matches pattern.
func expect(t *testing.T, p *testenv.Project, pattern string, args ...string) testenv.Result {
	t.Helper()
	result := p.Run(args...)
	if result.Code != 0 || !regexp.MustCompile("(?m)"+pattern).MatchString(result.Stderr) {
		t.Fatalf("devctl %q: want success and %q, got %v", args, pattern, result)
	}
	return result
}

func remove(t *testing.T, p *testenv.Project, name string) {
	t.Helper()
	testenv.Must(t, os.RemoveAll(filepath.Join(p.Dir, name)))
}
