// Package builds remembers which image each checkout's tasks have built.
//
// An image's name belongs to the whole engine, so when worktrees build the same
// name the last one wins. Here a task that is seen to change what a name stands
// for is known as its builder. After each run of a builder, the image gets a
// second name that is the checkout's own, and containers start from that.
package builds

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"devctl/containers"
	"devctl/sys/statefile"
)

const version = 1

// A Step is a task, in one checkout, that comes before a container and so may
// build its image.
type Step struct {
	Home  string // the folder of all stacks' state
	Root  string // the checkout
	Scope string // the folder of the task's stamp: the checkout's, or one stack's
	Image string // its name in the config
	Task  string
	Node  string // the task with its params
}

// A Build is the image that a step's last run left.
type Build struct {
	Name    string    `json:"name"`    // the checkout's own; "" if the run left no image
	Content string    `json:"content"` // as in containers.Image
	At      time.Time `json:"at"`
}

// record is one step's file.
type record struct {
	Build
	Root   string `json:"root"`
	Scope  string `json:"scope"`
	Demand string `json:"demand,omitempty"`
}

// role is what all checkouts know of one task and one image.
type role struct {
	Builds bool `json:"builds"`
}

// latest is the id that the last known builder left under an image's name.
type latest struct {
	ID string `json:"id"`
}

func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))[:16]
}

func (s Step) dir() string        { return filepath.Join(s.Home, "images", statefile.Name(s.Image)) }
func (s Step) id() string         { return hash(s.Scope, s.Image, s.Node) }
func (s Step) recordPath() string { return filepath.Join(s.dir(), "builds", s.id()+".json") }
func (s Step) rolePath() string   { return filepath.Join(s.dir(), "tasks", hash(s.Task)+".json") }
func (s Step) latestPath() string { return filepath.Join(s.dir(), "latest.json") }

// A file that is missing or damaged says nothing, which costs at most a build.
func (s Step) record() record {
	r, _ := statefile.Load[record](s.recordPath(), version)
	return r
}

// Role reports whether the task is known to build the image, and whether it has
// been seen to run at all, in any checkout.
func (s Step) Role() (builds, seen bool) {
	r, err := statefile.Load[role](s.rolePath(), version)
	return r.Builds, err == nil
}

// Newest returns the last build of any of an image's steps. Its Name is "" if there is none.
func Newest(steps []Step) (newest Build) {
	for _, step := range steps {
		if builds, _ := step.Role(); !builds {
			continue
		}
		if build := step.record().Build; build.At.After(newest.At) {
			newest = build
		}
	}
	return newest
}

// Demand returns a value for the task's fingerprint, which changes when the task
// is a builder whose image this checkout lacks. It is "" until that first happens.
// connect is called only for a builder, and may give nil. With dry it stores nothing.
func (s Step) Demand(ctx context.Context, connect func() *containers.Engine, dry bool) (string, error) {
	r := s.record()
	if builds, _ := s.Role(); !builds || !s.lacks(ctx, connect, r.Build) {
		return r.Demand, nil
	}
	r.Root, r.Scope, r.Demand = s.Root, s.Scope, rand.Text()
	if dry {
		return r.Demand, nil
	}
	return r.Demand, statefile.Save(s.recordPath(), version, r)
}

func (s Step) lacks(ctx context.Context, connect func() *containers.Engine, build Build) bool {
	if build.Name == "" {
		return build.At.IsZero()
	}
	engine := connect()
	if engine == nil {
		return false // no container can start either
	}
	image, err := engine.Image(ctx, build.Name)
	return err == nil && image.Content != build.Content
}

// Lock keeps other builds of the image out, in every checkout. It calls waiting if one is under way.
func (s Step) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	return statefile.Lock(ctx, filepath.Join(s.dir(), "lock"), waiting)
}

// Conclude follows a run that succeeded, given the id that the image's name had
// before it. The caller holds the Lock, and says whether it did during the run:
// if not, a change may be the work of another checkout.
func (s Step) Conclude(ctx context.Context, engine *containers.Engine, before string, wasLocked bool) error {
	image, err := engine.Image(ctx, s.Image)
	if err != nil {
		return err
	}
	builds, seen := s.Role()
	last, _ := statefile.Load[latest](s.latestPath(), version)
	changed := image.ID != before && image.ID != "" && (wasLocked || image.ID != last.ID)
	if !seen || changed && !builds {
		if err := statefile.Save(s.rolePath(), version, role{changed}); err != nil {
			return err
		}
	}
	if !changed && (!builds || !wasLocked) {
		return nil
	}
	r := record{Build{At: time.Now()}, s.Root, s.Scope, s.record().Demand}
	if image.ID != "" {
		r.Name, r.Content = s.Name(), image.Content
		if err := engine.Tag(ctx, image.ID, r.Name); err != nil {
			return err
		}
	}
	s.prune(ctx, engine)
	return errors.Join(statefile.Save(s.recordPath(), version, r), statefile.Save(s.latestPath(), version, latest{image.ID}))
}

// prune takes away the names of checkouts and stacks that are gone, so that the
// engine can free their images.
func (s Step) prune(ctx context.Context, engine *containers.Engine) {
	gone := func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	dir := filepath.Dir(s.recordPath())
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		r, err := statefile.Load[record](path, version)
		if err != nil || path == s.recordPath() || !gone(r.Root) && !gone(r.Scope) {
			continue
		}
		if r.Name == "" || engine.Untag(ctx, r.Name) == nil {
			os.Remove(path)
		}
	}
}
