package coreutils

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
)

func (p *findParser) printer(end byte) predicate {
	p.acts = true
	return func(file *found) bool {
		p.printRecord([]byte(file.name), end)
		return true
	}
}

func (f *finder) delete(file *found) bool {
	if file.name == "." {
		return true
	}
	path := f.path(file.name)
	return f.check(overriding(path, func() error { return os.Remove(path) }), "delete", file.name)
}

func (f *finder) formatter(format string) (predicate, error) {
	var parts []func(*found) string
	for format != "" {
		if format[0] != '%' {
			char := string([]byte{cutOctalEscape(&format)})
			parts = append(parts, func(*found) string { return char })
			continue
		}
		part := findDirective(format[:min(2, len(format))])
		if part == nil {
			return nil, errors.New("devctl's portable version has %p, %P, %f, %h, %d, %s, %y and %%")
		}
		parts, format = append(parts, part), format[2:]
	}
	return func(file *found) bool {
		for _, part := range parts {
			f.print(part(file))
		}
		return true
	}, nil
}

func findDirective(directive string) func(*found) string {
	switch directive {
	case "%%":
		return func(*found) string { return "%" }
	case "%p":
		return func(file *found) string { return file.name }
	case "%P":
		return func(file *found) string { return strings.TrimPrefix(file.name[len(file.start):], "/") }
	case "%f":
		return func(file *found) string { return base(file.name) }
	case "%h":
		return func(file *found) string { return parent(file.name) }
	case "%d":
		return func(file *found) string { return strconv.Itoa(file.depth) }
	case "%s":
		return func(file *found) string { return strconv.FormatInt(file.info.Size(), 10) }
	case "%y":
		return (*found).kind
	}
	return nil
}

// An execBatch is an -exec that ends in "{} +", and the names that wait for it.
type execBatch struct {
	commandLine
	dir string
}

func (p *findParser) exec(word string) predicate {
	p.acts = true
	var command []string
	for !p.peek(";") && (!p.peek("+") || p.args[p.at-1] != "{}") {
		if p.at == len(p.args) {
			return p.reject(`%s must end in \; or {} +`, word)
		}
		command = append(command, p.next())
	}
	batched := p.next() == "+"
	if batched {
		command = command[:len(command)-1]
	}
	if len(command) == 0 {
		return p.reject("%s needs a command", word)
	}
	place := func(file *found) (dir, name string) {
		if word == "-execdir" {
			return p.path(parent(file.name)), "./" + base(file.name)
		}
		return p.Dir, file.name
	}
	if !batched {
		return func(file *found) bool {
			dir, name := place(file)
			return p.execute(Command{Args: replaceIn(command, "{}", name), Dir: dir}) == 0
		}
	}
	if slices.ContainsFunc(command, func(arg string) bool { return strings.Contains(arg, "{}") }) {
		return p.reject("with +, {} can only come last")
	}
	batch := &execBatch{commandLine: commandLine{fixed: command}}
	p.batches = append(p.batches, batch)
	return func(file *found) bool {
		dir, name := place(file)
		if dir != batch.dir || !batch.fits(name) {
			p.runBatch(batch)
		}
		batch.dir = dir
		batch.add(name)
		return true
	}
}

func (f *finder) runBatch(batch *execBatch) {
	if len(batch.added) > 0 && f.execute(Command{Args: batch.take(), Dir: batch.dir}) != 0 {
		f.status = 1
	}
}

func (f *finder) execute(command Command) int {
	f.flush()
	if f.stopped() {
		return statusCancelled
	}
	command.Env = f.Env
	status := f.Exec(f.ctx, command)
	if status == statusNotFound { // which GNU takes for a test that is false
		f.status = 1
	}
	return status
}
