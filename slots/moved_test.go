package slots

import (
	"os"
	"path/filepath"
	"testing"

	"devctl/internal/testenv"
)

// A renaming is a checkout at old, with a stack that holds a slot.
type renaming struct {
	*testing.T
	home, old, next string
	stack           Stack
}

func newRenaming(t *testing.T) *renaming {
	base, err := canonical(t.TempDir())
	testenv.Must(t, err)
	r := &renaming{T: t, home: t.TempDir(), old: filepath.Join(base, "old"), next: filepath.Join(base, "next")}
	r.stack = r.use(r.old)
	if _, ok := folderID(r.old); !ok {
		t.Skip("this file system keeps no time of birth")
	}
	return r
}

func (r *renaming) identify(root string) Stack {
	stack, err := Identify(r.home, root, "")
	testenv.Must(r, err)
	return stack
}

func (r *renaming) use(root string) Stack {
	testenv.Must(r, os.MkdirAll(root, 0o700))
	stack := r.identify(root)
	testenv.Must(r, stack.Create())
	_, err := stack.Claim(Want{Project: filepath.Base(root)})
	testenv.Must(r, err)
	return stack
}

func (r *renaming) follow(root string) []Stack {
	moved, err := FollowMove(r.home, root, func(dir string) bool {
		_, err := os.Stat(dir)
		return err == nil
	})
	testenv.Must(r, err)
	return moved
}

func TestAStackFollowsItsCheckoutThereAndBack(t *testing.T) {
	r := newRenaming(t)
	for _, step := range [][2]string{{r.old, r.next}, {r.next, r.old}} {
		before := r.identify(step[0])
		testenv.Must(t, os.Rename(step[0], step[1]))
		if moved := r.follow(step[1]); len(moved) != 1 || len(r.follow(step[1])) != 0 {
			t.Fatalf("moved %v, or moved again", moved)
		}
		after := r.use(step[1])
		listed, err := List(r.home)
		testenv.Must(t, err)
		if after.ID != r.stack.ID || len(listed) != 1 || listed[0].Stack != after || after.FirstProject() != "old" {
			t.Errorf("it is %v, first of %q, among %v", after, after.FirstProject(), listed)
		}
		if !before.LeftBehind() || after.LeftBehind() || r.identify(step[0]).ID == after.ID {
			t.Error("the path that it has left still leads to it")
		}
	}
}

func TestAMoveThatWasCutShortIsFinished(t *testing.T) {
	r := newRenaming(t)
	testenv.Must(t, os.Rename(r.old, r.next))
	path := sightingPath(r.home, r.next)
	unmoved, err := os.ReadFile(path)
	testenv.Must(t, err)
	r.follow(r.next)
	testenv.Must(t, os.WriteFile(path, unmoved, 0o600))
	if moved := r.follow(r.next); len(moved) != 1 || r.identify(r.next).ID != r.stack.ID {
		t.Errorf("moved %v", moved)
	}
}

func TestAnotherFolderNeverGetsAStack(t *testing.T) {
	r := newRenaming(t)
	testenv.Must(t, os.Remove(r.old))
	testenv.Must(t, os.Mkdir(r.next, 0o700)) // often with the very same inode
	if moved := r.follow(r.next); len(moved) > 0 {
		t.Errorf("moved %v", moved)
	}
}

func TestAMoveHidesNoStackOfTheNewPath(t *testing.T) {
	r := newRenaming(t)
	resident := r.use(r.next)
	testenv.Must(t, os.Remove(r.next))
	testenv.Must(t, os.Rename(r.old, r.next))
	if moved := r.follow(r.next); len(moved) > 0 || r.identify(r.next) != resident {
		t.Errorf("moved %v", moved)
	}
}

func TestForgettingTheLastStackForgetsItsFolder(t *testing.T) {
	r := newRenaming(t)
	testenv.Must(t, r.stack.Forget())
	if hasFiles(sightingsDir(r.home)) {
		t.Error("its sighting is still there")
	}
}
