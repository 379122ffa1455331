package runner

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

const fileMarkVersion = 1

// A fileMark says that a file of a task's `each` has been given outputs, so that
// they can be removed once it is gone. Names are bytes, since they need not be UTF-8.
type fileMark struct {
	File    []byte   `json:"file"`
	Dir     []byte   `json:"dir"`
	Outputs [][]byte `json:"outputs"`
}

// marksDir holds a node's marks, each named by the digests of its file and its lock.
func (t *Task) marksDir(turn Turn) string {
	return filepath.Join(t.Storage.CheckoutDir, "each", statefile.Name(turn.node))
}

func (u *unit) markFile() error {
	path := filepath.Join(u.marksDir(u.turn), Digest(u.file)+"."+Digest(u.lockPath())[:8])
	if exists(path) {
		return nil
	}
	mark := fileMark{File: []byte(u.file), Dir: []byte(u.Dir)}
	for _, pattern := range u.Outputs {
		mark.Outputs = append(mark.Outputs, []byte(pattern))
	}
	return statefile.Save(path, fileMarkVersion, mark)
}

// goneMarks returns the paths of the marks whose files are not among the given ones.
func (t *Task) goneMarks(turn Turn, files []string) (gone []string) {
	dir := t.marksDir(turn)
	marks, _ := os.ReadDir(dir) // without the folder, there are none
	present := make(map[string]bool, len(files))
	for _, file := range files {
		present[Digest(file)] = true
	}
	for _, mark := range marks {
		if file, _, _ := strings.Cut(mark.Name(), "."); len(file) == len(Digest("")) && !present[file] {
			gone = append(gone, filepath.Join(dir, mark.Name()))
		}
	}
	return gone
}

// clearGone removes the outputs that marks stand for, and returns their paths.
func (t *Task) clearGone(ctx context.Context, turn Turn, marks []string) (removed []string, err error) {
	if err := t.awaitReaders(ctx, turn); err != nil {
		return nil, err
	}
	turn.run.commands.Add(1)
	defer turn.run.commands.Add(1)
	for _, path := range marks {
		if mark, err := statefile.Load[fileMark](path, fileMarkVersion); err == nil {
			u := &unit{Task: t, Script: &Script{Dir: string(mark.Dir)}, turn: turn.forFile(string(mark.File)), file: string(mark.File)}
			for _, pattern := range mark.Outputs {
				u.Outputs = append(u.Outputs, string(pattern))
			}
			paths, err := u.removeOutputs(ctx)
			if err != nil {
				return nil, err
			}
			removed = append(removed, paths...)
		}
		os.Remove(path)
	}
	return removed, nil
}

func (u *unit) removeOutputs(ctx context.Context) ([]string, error) {
	held, err := u.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer held.release()
	matcher, err := glob.Compile(u.Dir, u.Outputs)
	if err != nil {
		return nil, err
	}
	files, err := fresh.SurveyOutputs(u.Dir, u.Outputs)
	if err != nil {
		return nil, err
	}
	// One that is named after a deleted file was made from it, whoever made it first.
	deleted, stem := !exists(glob.Join(u.Dir, u.file)), strings.TrimSuffix(path.Base(u.file), path.Ext(u.file))
	scope := outputs.Scope{Dir: u.Dir, Outputs: matcher, Derived: func(output string) bool {
		return deleted && strings.HasPrefix(path.Base(output)+".", stem+".")
	}}
	authors := outputs.LoadAuthors(u.authorsPath())
	if err := authors.Recover(files); err != nil {
		return nil, err
	}
	disposable := authors.Disposable(ctx, scope, map[string]bool{u.turn.name: true}, files)
	removal, err := u.Storage.Trash.Remove(scope, disposable)
	return removal.Settle(nil), err
}
