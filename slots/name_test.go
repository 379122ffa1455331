package slots

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// link makes a stack's checkout a linked worktree, as far as git's files go.
func link(t *testing.T, s Stack) Stack {
	gitDir := tempDir(t)
	check(t, errors.Join(
		os.MkdirAll(s.Root, 0o755),
		os.WriteFile(filepath.Join(s.Root, ".git"), []byte("gitdir: "+gitDir), 0o644),
		os.WriteFile(filepath.Join(gitDir, "commondir"), []byte("../.."), 0o644),
	))
	return s
}

func expectName(t *testing.T, s Stack, project, want string) {
	t.Helper()
	peeked, err := s.PeekName(project)
	check(t, err)
	taken, err := s.TakeName(project)
	check(t, err)
	found, _, err := Find(s.Home, want)
	check(t, err)
	if taken.String() != want || peeked != taken || found != s {
		t.Errorf("%s of %s: peeked at %s and took %s, want %s; that finds %v", s.Instance, s.Root, peeked, taken, want, found)
	}
}

func TestALabelIsTheInstanceTheFolderOrBoth(t *testing.T) {
	stack, home := machine(t)
	expectName(t, link(t, stack("Default")), "shop", "default-2.shop")
	expectName(t, stack("main"), "shop", "default.shop")
	expectName(t, stack("main/b_1"), "shop", "b-1.shop")
	expectName(t, link(t, stack("Fix_Login")), "shop", "fix-login.shop")
	expectName(t, stack("Fix_Login/b"), "shop", "fix-login-b.shop")
	expectName(t, link(t, stack("fix.login")), "shop", "fix-login-2.shop")
	expectName(t, stack("main/fix-login"), "shop", "main-fix-login.shop")
	expectName(t, stack("clone"), "SHOP!", "clone.shop")
	expectName(t, stack("blog"), "blog", "default.blog")
	expectName(t, link(t, stack("支店")), "店", "stack.project")
	long := strings.Repeat("x", 100)
	expectName(t, link(t, stack(long+"/b")), long, long[:54]+"-b."+long[:56])
	if _, found, _ := Find(home, "."); found {
		t.Error("a stack has the empty name")
	}
}

func TestALabelOutlastsItsSlotAndItsRival(t *testing.T) {
	stack, _ := machine(t)
	first, second := link(t, stack("fix")), link(t, stack("FIX!"))
	claim(t, first, shop())
	claim(t, second, shop())
	check(t, errors.Join(second.Release(), first.Forget()))
	claim(t, second, shop())
	expectName(t, second, "shop", "fix-2.shop")
	expectName(t, second, "renamed", "fix-2.renamed")
}

func TestARecordWithoutANameGetsOneAndKeepsTheRest(t *testing.T) {
	stack, _ := machine(t)
	s := stack("main")
	held := claim(t, s, shop(fixed("api", low)))
	check(t, s.editRecord(func(rec *record) { rec.Name = Name{} }))
	expectName(t, s, "shop", "default.shop")
	if now, _ := s.Held(); fmt.Sprint(now) != fmt.Sprint(held) || s.Project() != "shop" {
		t.Errorf("it held %v, and holds %v", held, now)
	}
}

func TestStacksThatAreNamedAtOnceDiffer(t *testing.T) {
	stack, _ := machine(t)
	var names sync.Map
	var all sync.WaitGroup
	for i := range 8 {
		s := stack("shop" + strings.Repeat("_", i))
		all.Go(func() {
			name, err := s.TakeName("shop")
			if _, twice := names.LoadOrStore(name, true); twice || err != nil {
				t.Errorf("%s is taken twice, or %v", name, err)
			}
		})
	}
	all.Wait()
}
