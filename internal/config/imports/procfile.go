package imports

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// procfilePort is one past where Foreman starts counting, since a Mac has 5000 in use.
const procfilePort = 5001

// A process is a line of a Procfile that stays up.
type process struct {
	*node
	command string
	port    int  // the one that its command spells out, or 0
	listens bool // it is known to, so it is ready once it does
}

func (im *importer) procfile(names []string) error {
	name := names[0]
	text, err := im.read(name)
	if err != nil {
		return err
	}
	if bytes.Count(text, []byte("\n")) > maxItems {
		return origin{file: name}.problem("it has more than %d lines", maxItems)
	}
	im.translated = append(im.translated, name)
	var processes []process
	entry := regexp.MustCompile(`^([\w.-]+)\s*:\s*(\S.*)$`)
	for i, line := range strings.Split(string(text), "\n") {
		at, line := origin{file: name, line: i + 1}, strings.TrimSpace(line)
		switch match := entry.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case strings.Contains(beforeQuotes(line), "\u00a0"):
			return at.problem("it has a non-breaking space; replace it with a plain one")
		case match == nil:
			im.note(at, `this line is left out: it is not "name: command"`)
		case match[1] == "release":
			im.add(Task, match[1], at).set("command", quote(match[2]))
		default:
			processes = append(processes, newProcess(im.add(Service, match[1], at), match[2]))
		}
	}
	// Foreman starts from the PORT in .env.
	im.assignPorts(processes, cmp.Or(im.dotenvPort(path.Dir(name)), procfilePort))
	return nil
}

func beforeQuotes(line string) string { return line[:strings.IndexAny(line+"'", `'"`)] }

func newProcess(n *node, command string) process {
	words := strings.Fields(command)
	isServer := slices.ContainsFunc(words, func(word string) bool {
		servers := []string{"server", "s", "serve", "runserver", "http.server", "gunicorn", "uvicorn", "puma", "flask", "vite", "next"}
		return strings.HasPrefix(word, "PORT=") || slices.Contains(servers, path.Base(word))
	})
	p := process{node: n, port: fallbackPort(command)}
	switch {
	case p.port != 0:
	case words[len(words)-1] == "runserver": // Django doesn't read PORT
		command, p.port = command+" $PORT", 8000
	case n.name == "web" || isServer: // another's port may be one that it connects to
		command, p.port = liftPort(command)
	}
	p.command = command
	p.listens = usesPort(command) || n.name == "web" && !slices.Contains(words, "build")
	n.set("command", quote(command))
	if p.listens && !usesPort(command) {
		n.comment = "It is ready once it listens on $PORT. If it doesn't read that, pass it in the command."
	}
	return p
}

// assignPorts gives every process a PORT of its own: the one that it spells out, or
// else the next from first, with web before the others.
func (im *importer) assignPorts(processes []process, first int) {
	rank := func(p process) int { return slices.Index([]bool{p.port != 0, p.name == "web", p.listens, true}, true) }
	slices.SortStableFunc(processes, func(a, b process) int { return rank(a) - rank(b) })
	web := slices.IndexFunc(processes, func(p process) bool { return p.name == "web" })
	for i, p := range processes {
		// A worker is given web's port to write its address, and not to listen.
		if web >= 0 && i != web && p.port != 0 && p.port == processes[web].port && fallbackPort(p.command) == 0 {
			p.borrowPort(processes[web])
		}
		if p.port == 0 {
			p.port = im.freePort(first)
			first = p.port
		}
		im.setMainPort(p.node, p.port)
		if !p.listens {
			p.set("health", "false")
		}
	}
}

func (p *process) borrowPort(owner process) {
	p.port, p.listens = 0, false
	p.set("command", quote(strings.ReplaceAll(p.command, "$PORT", "${services."+owner.name+".port}")))
}

func isProcfile(name string) bool {
	return strings.HasPrefix(strings.ToLower(path.Base(name)), "procfile")
}
