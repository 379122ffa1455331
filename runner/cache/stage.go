package cache

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A staging says where each of some members lies until all are verified. A folder that the
// checkout lacks is put together there, so that one rename places all the files in it.
type staging struct {
	members []member
	paths   []string          // by index
	folders []string          // by index: the outermost folder that the checkout lacks, or ""
	staged  map[string]string // where those folders are
}

func (h *Hit) planStaging(dir string, members []member) (*staging, error) {
	s := &staging{members: members, paths: make([]string, len(members)), folders: make([]string, len(members)), staged: map[string]string{}}
	outermost := map[string]string{}
	var lacked func(folder string) string
	lacked = func(folder string) string {
		if _, known := outermost[folder]; !known {
			outermost[folder] = ""
			if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) && folder != filepath.Dir(folder) {
				outermost[folder] = cmp.Or(lacked(filepath.Dir(folder)), folder)
			}
		}
		return outermost[folder]
	}
	made := map[string]bool{}
	for i, m := range members {
		s.paths[i] = filepath.Join(dir, strconv.Itoa(i))
		place := h.path(m.Path)
		folder := lacked(filepath.Dir(place))
		if m.Kind != regular || folder == "" { // no file is ever written where a link could be
			continue
		}
		s.staged[folder] = cmp.Or(s.staged[folder], s.paths[i])
		s.folders[i], s.paths[i] = folder, s.staged[folder]+place[len(folder):]
		if parent := filepath.Dir(s.paths[i]); !made[parent] {
			made[parent] = true
			if err := os.MkdirAll(parent, 0o777); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// placeFolders moves the whole folders into the checkout, and returns those that it could.
// The files of the others, as on another disk, are left to go one by one.
func (s *staging) placeFolders() (placed map[string]bool) {
	placed = map[string]bool{}
	for folder, staged := range s.staged {
		placed[folder] = os.MkdirAll(filepath.Dir(folder), 0o777) == nil && os.Rename(staged, folder) == nil
	}
	return placed
}

// unpack passes each content that some members have to take, with the indexes of those
// members. It does so for several at once.
func (h *Hit) unpack(ctx context.Context, members []member, take func(content io.Reader, indexes []int) error) error {
	wanted := make(map[Digest][]int, len(members))
	for i, m := range members {
		if m.Kind == regular {
			wanted[m.Content] = append(wanted[m.Content], i)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	if empty := wanted[digestOf(nil)]; empty != nil {
		group.Go(func() error { return take(strings.NewReader(""), empty) })
	}
	for _, p := range h.manifest.packs() {
		if !slices.ContainsFunc(p.contents, func(content Digest) bool { return wanted[content] != nil }) {
			continue
		}
		group.Go(func() error {
			return p.unpack(ctx, h.task.Store, func(digest Digest, content io.Reader) error {
				if wanted[digest] == nil {
					return nil
				}
				return take(content, wanted[digest])
			})
		})
	}
	return group.Wait()
}

// create makes each member of a staging, but for hard links.
func (h *Hit) create(ctx context.Context, s *staging) error {
	members := s.members
	for i, m := range members {
		if m.Kind != symlink {
			continue
		}
		if err := os.Symlink(string(m.Target), s.paths[i]); err != nil {
			return err
		}
	}
	return h.unpack(ctx, members, func(content io.Reader, indexes []int) error {
		first, err := os.OpenFile(s.paths[indexes[0]], os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		err = pour(first, content)
		for _, i := range indexes[1:] {
			if err == nil {
				err = writeFile(s.paths[i], io.NewSectionReader(first, 0, members[i].Content.Size), members[i].Mode)
			}
		}
		return errors.Join(err, first.Chmod(members[indexes[0]].Mode), first.Close())
	})
}

func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(pour(file, content), file.Chmod(mode), file.Close())
}
