package imports

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"devctl/slots/ports"
)

// procfilePort is one past where Foreman starts counting, since a Mac has 5000 in use.
const procfilePort = 5001

func (im *importer) procfile() error {
	name := im.first("Procfile.dev", "Procfile")
	if name == "" {
		return nil
	}
	text, err := im.read(name)
	if err != nil {
		return err
	}
	if bytes.Count(text, []byte("\n")) > maxItems {
		return origin{file: name}.problem("it has more than %d lines", maxItems)
	}
	im.firstPort = procfilePort
	// Foreman starts from the PORT in .env. A mistake in that file is for `validate` to report.
	dotenv, _ := im.dotenvFile(".env")
	if port, count := portRange(dotenv.Own()["PORT"]); count == 1 {
		im.firstPort = port
	}
	process := regexp.MustCompile(`^([\w.-]+)\s*:\s*(\S.*)$`)
	for i, line := range strings.Split(string(text), "\n") {
		at, line := origin{name, i + 1}, strings.TrimSpace(line)
		switch match := process.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case match == nil:
			im.note(at, `this line is left out: it is not "name: command"`)
		case match[1] == "release":
			im.add(task, match[1], at).set("command", quote(match[2]))
			im.note(at, "release is a task, which runs only when you name it or depend on it")
		default:
			im.process(im.add(service, match[1], at), match[1] == "web", match[2])
		}
	}
	return nil
}

// process gives a service its command, and a port if it is the web process or uses $PORT.
func (im *importer) process(n *node, web bool, command string) {
	port, usesPort := 0, regexp.MustCompile(`\$\{?PORT\b`).MatchString(command)
	if fallback := regexp.MustCompile(`\$\{PORT:?[-=](\d+)\}`).FindStringSubmatch(command); fallback != nil {
		port, _ = strconv.Atoi(fallback[1])
	} else if web && !usesPort {
		command, port = liftPort(command)
	}
	n.set("command", quote(command))
	if web && !usesPort && port == 0 {
		n.comment = "It is ready once it listens on $PORT. If it doesn't read that, pass it in the command."
	}
	if port == 0 && (web || usesPort) {
		for port = im.firstPort; im.ports[port] || port != im.firstPort && ports.UsedByAirPlay(port); {
			port++
		}
	}
	if port != 0 {
		im.setMainPort(n, port)
	}
}

func (im *importer) setMainPort(n *node, port int) {
	if im.claimPort(port) {
		n.set("ports", table([]string{"http = " + strconv.Itoa(port)}))
		return
	}
	n.set("ports", table([]string{`http = "auto"`}))
	im.note(n.at, "%s gets any free port, since another service has %d", n.name, port)
}

// liftPort replaces the one port that a command spells out by $PORT, so that it
// follows the slot. It returns 0 if there is none, or no telling which.
func liftPort(command string) (string, int) {
	option := regexp.MustCompile(`(?:^|\s)(?:-p ?|--port[ =]|PORT=|(?:-b|--bind|-S|runserver|http\.server)[ =](?:[\w./:]*:)?)(\d{2,5})(?:\s|$)`)
	found := option.FindAllStringSubmatchIndex(command, 2)
	if len(found) != 1 || strings.Contains(command[:found[0][2]], "'") {
		return command, 0
	}
	start, end := found[0][2], found[0][3]
	port, _ := strconv.Atoi(command[start:end])
	return command[:start] + "$PORT" + command[end:], port
}
