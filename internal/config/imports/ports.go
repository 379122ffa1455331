package imports

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"devctl/slots/ports"
)

// freePort gives the first port from wanted on that no service of the config has.
func (im *importer) freePort(wanted int) int {
	port := wanted
	for im.ports[port] || im.request.Ports[port] || port != wanted && ports.UsedByAirPlay(port) {
		port++
	}
	return port
}

func (im *importer) setMainPort(n *node, port int) {
	if im.claimPort(port) {
		n.set("ports", table([]string{"http = " + strconv.Itoa(port)}))
		return
	}
	n.set("ports", table([]string{`http = "auto"`}))
	im.note(n.at, "%s gets any free port, since another service has %d", n.name, port)
}

// dotenvPort gives the PORT of a folder's .env, or 0. A mistake in that file is for `validate` to report.
func (im *importer) dotenvPort(folder string) int {
	dotenv, _ := im.dotenvFile(path.Join(folder, ".env"))
	port, _ := portRange(dotenv.Own()["PORT"])
	return port
}

func usesPort(command string) bool {
	return strings.Contains(command, "PORT") && regexp.MustCompile(`\$\{?PORT\b`).MatchString(command)
}

// fallbackPort gives the number in a command's ${PORT:-3000}, or 0.
func fallbackPort(command string) (port int) {
	if !strings.Contains(command, "${PORT") {
		return 0
	}
	if match := regexp.MustCompile(`\$\{PORT:?[-=](\d+)\}`).FindStringSubmatch(command); match != nil {
		port, _ = portRange(match[1])
	}
	return port
}

// liftPort replaces the one port that a command spells out by $PORT, so that it
// follows the slot. It returns 0 if there is none, or no telling which.
func liftPort(command string) (string, int) {
	if !strings.ContainsAny(command, "0123456789") {
		return command, 0
	}
	option := regexp.MustCompile(`(?:^|\s)(?:-p ?|--port[ =]|PORT=|(?:-b|--bind|-S|runserver|http\.server)[ =](?:[\w./:]*:)?)(\d{2,5})\b`)
	var lifted strings.Builder
	number, done := "", 0
	for _, match := range option.FindAllStringSubmatchIndex(command, -1) {
		start, end := match[2], match[3]
		if strings.IndexAny(command[end:], ".:-/") == 0 { // part of an address, or of a mapping
			continue
		} else if number != "" && number != command[start:end] {
			return command, 0
		}
		variable := "$PORT"
		if strings.Count(command[:start], "'")%2 == 1 {
			variable = `'"$PORT"'`
		}
		lifted.WriteString(command[done:start] + variable)
		number, done = command[start:end], end
	}
	port, _ := portRange(number)
	if port == 0 {
		return command, 0
	}
	return lifted.String() + command[done:], port
}
