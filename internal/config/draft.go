package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devctl/internal/config/imports"
)

// A Draft is a first config that has not been written yet. It always validates.
type Draft struct {
	Sources  []string       `json:"sources"` // the files that it imports, or was made from
	Tasks    []string       `json:"tasks"`
	Services []string       `json:"services"`
	Notes    []imports.Note `json:"notes"`
	Text     string         `json:"text"`
}

// DraftOptions say what kind of draft to make.
type DraftOptions struct {
	Expand bool   // write out what the files define, in place of importing them
	Engine string // as in imports.Request, if Expand is set
}

const draftHeading = "# `devctl` lists what is here, `devctl up` starts the services and `devctl run TASK` runs a task.\n"

const starter = `
[tasks.hello]
description = "A first task"
command = 'echo "Hello from $DEVCTL_ROOT"'

# A service stays up. A task that depends on one starts it, and waits until it is ready.
#
# [services.web]
# command = "python3 -m http.server $PORT"
# ports = { http = 8000 }
#
# [tasks.test]
# dependencies = ["web"]
# command = "curl --fail ${services.web.url}"
`

const importsFooter = `
# What you write here merges over those files. This starts db for the task test:
#
# [tasks.test]
# dependencies = ["db"]
`

// NewDraft makes a config for dir, a canonical path, from the files that it has. A
// mistake in one of them is a Problem, or Problems.
func NewDraft(ctx context.Context, dir string, options DraftOptions) (*Draft, error) {
	files := newReader(awaitPipe(ctx))
	draft := &Draft{Sources: append([]string{}, imports.Discover(dir)...), Notes: []imports.Note{}, Tasks: []string{}, Text: draftHeading}
	switch {
	case len(draft.Sources) == 0:
		draft.Text += starter
	case options.Expand:
		if err := draft.expand(dir, files, options.Engine); err != nil {
			return nil, err
		}
	default:
		quoted := make([]string, len(draft.Sources))
		for i, name := range draft.Sources {
			quoted[i] = strconv.Quote(name)
		}
		draft.Text += "imports = [" + strings.Join(quoted, ", ") + "]\n" + importsFooter
	}
	cfg, err := loadText(dir, files, draft.Text)
	if err != nil {
		return nil, err
	}
	if !options.Expand {
		for _, note := range cfg.Notes {
			draft.Notes = append(draft.Notes, imports.Note{File: note.File, Line: note.Line, Message: note.Cause})
		}
	}
	draft.Tasks = slices.DeleteFunc(append(draft.Tasks, Keys(cfg.Tasks)...), func(name string) bool { return cfg.Tasks[name].Hidden })
	draft.Services = append([]string{}, Keys(cfg.Services)...)
	return draft, nil
}

func (d *Draft) expand(dir string, files *reader, engine string) error {
	l := newLoader(dir)
	l.reader = files
	request := l.importRequest(l.Top, nil, d.Sources)
	request.Engine = engine
	expansion, err := imports.Expand(request, func(text string) (flaws []imports.Flaw) {
		_, err := loadText(dir, files, text)
		for _, problem := range ProblemsIn(err) {
			if problem.File == FileName { // any other is for the last load to report
				flaws = append(flaws, imports.Flaw{Line: problem.Line, Text: problem.Text()})
			}
		}
		return flaws
	})
	if err != nil {
		return l.importProblem(l.Top, err)
	}
	d.Sources, d.Notes = expansion.Sources, append(d.Notes, expansion.Notes...)
	d.Text += fmt.Sprintf("# Made by `devctl init --expand` from %s.\n", expansion.From) + expansion.Text
	return nil
}

// loadText loads a text as the only TOML at the top of the checkout at root.
func loadText(root string, files *reader, text string) (*Config, error) {
	l, f := newLoader(root), newFile(FileName, []byte(text))
	table, problem := f.parse()
	if problem != nil {
		return nil, *problem
	}
	l.reader, l.Top.files, l.caller = files, []*file{f}, os.Environ()
	l.decodeScope(l.Top, table, nil)
	return l.loadFrom(1)
}

// Write saves the draft in dir. If a config is there, the error is fs.ErrExist.
func (d *Draft) Write(dir string) error {
	path := filepath.Join(dir, FileName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(d.Text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a config would stand in the next attempt's way
	}
	return err
}
