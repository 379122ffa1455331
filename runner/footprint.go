package runner

import (
	"cmp"
	"context"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
)

// A Footprint is the files that a task's patterns match. Their paths are absolute.
type Footprint struct {
	Sources []fresh.File
	// Created are the outputs that hold nothing but its work. Found are the others, such
	// as one that a person wrote, or that it edits in place.
	Created, Found []fresh.File
	// Edited says which source is not as the last success read it, if any.
	Edited string
}

// Footprint looks at the files of one node of the task, and changes nothing.
func (t *Task) Footprint(ctx context.Context, node string) (all Footprint, err error) {
	files := Files{Names: []string{""}}
	if t.Each {
		if files, err = t.Resolver.Files(); err != nil {
			return all, err
		}
	}
	for _, file := range files.Names {
		turn := Turn{node: node, name: node}
		if t.Each {
			turn = turn.forFile(file)
		}
		_, err := t.forUnit(ctx, turn, nil, file, func(u *unit, _ context.Context) (Result, error) { return Result{}, u.addFootprint(&all) })
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func (u *unit) addFootprint(all *Footprint) error {
	verdict, err := u.stamps().Examine(fresh.Task{Name: u.turn.name, Dir: u.Dir, Sources: u.Sources, Outputs: u.Outputs})
	if err != nil {
		return err
	}
	all.Edited = cmp.Or(all.Edited, verdict.Edited)
	add := func(list *[]fresh.File, file fresh.File) {
		file.Path = glob.Join(u.Dir, file.Path)
		*list = append(*list, file)
	}
	for _, file := range verdict.SourceFiles() {
		add(&all.Sources, file)
	}
	present := verdict.Outputs()
	if len(present) == 0 {
		return nil
	}
	authors := outputs.LoadAuthors(u.authorsPath())
	for _, file := range present {
		if authors.Created(file) {
			add(&all.Created, file)
		} else {
			add(&all.Found, file)
		}
	}
	return nil
}
