// Package literal finds the port numbers that a config spells out, and tells
// from the text around each whether it is a port of this machine.
package literal

import (
	"cmp"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// A Kind is what the text says of a port's host.
type Kind uint8

// The kinds. A number that is no port, or is another machine's, has none.
const (
	Local      Kind = iota + 1 // localhost:8000, or -h localhost -p 8000
	Assigned                   // DB_PORT=8000: the environment's DB_HOST decides
	Unknown                    // $HOST:8000, or -p 8000 with no host
	EngineHost                 // host.docker.internal:8000, which is this machine's from inside a container too
)

// A Port is a port number in a text.
type Port struct {
	Start, End int // of its digits; the same if a URL only implies it
	Number     int
	Kind       Kind
	Variable   string // for Assigned, the port's; for Unknown, the host's if it has one
}

// Wanted selects the numbers to look for.
type Wanted func(number int) bool

// InValue finds the ports in a variable's value, a URL or the like.
func InValue(text string, wanted Wanted) []Port {
	return classifyAll(candidates(text, wanted), func(port Port) (string, string) { return text[:port.Start], text[port.End:] })
}

// InScript finds the ports in a script. Each is judged by the command that it is in.
func InScript(script string, wanted Wanted) []Port {
	found := candidates(script, wanted)
	if len(found) == 0 {
		return nil
	}
	// A reference is no shell syntax. What stands in for it is as long.
	parsable := patterns().reference.ReplaceAllStringFunc(script, func(ref string) string { return strings.Repeat("x", len(ref)) })
	file, err := syntax.NewParser().Parse(strings.NewReader(parsable), "")
	if err != nil {
		return nil // the loader reports it
	}
	return classifyAll(found, func(port Port) (string, string) {
		start, end := commandAround(file, port.Start)
		if end < port.End { // a comment
			return "", ""
		}
		return script[start:port.Start], script[port.End:end]
	})
}

// commandAround gives the range of the innermost statement that holds an offset,
// with its here-documents.
func commandAround(file *syntax.File, offset int) (start, end int) {
	for node := range syntax.Preorder(file) {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		from, to := int(statement.Pos().Offset()), int(statement.End().Offset())
		for _, redirect := range statement.Redirs {
			to = max(to, int(redirect.End().Offset()))
		}
		if from <= offset && offset < to {
			start, end = from, to
		}
	}
	return start, end
}

// InArgv finds the ports in each argument.
func InArgv(argv []string, wanted Wanted) [][]Port {
	found := make([][]Port, len(argv))
	for i, arg := range argv {
		found[i] = classifyAll(candidates(arg, wanted), func(port Port) (string, string) {
			before, after := slices.Concat(argv[:i], []string{arg[:port.Start]}), slices.Concat([]string{arg[port.End:]}, argv[i+1:])
			return strings.Join(before, " "), strings.Join(after, " ")
		})
	}
	return found
}

// candidates finds, in order, what may be a wanted port.
func candidates(text string, wanted Wanted) []Port {
	found := append(numbers(text, wanted), implied(text, wanted)...)
	slices.SortFunc(found, func(a, b Port) int { return a.Start - b.Start })
	return found
}

// numbers finds the wanted numbers that are words of their own, or follow -p.
func numbers(text string, wanted Wanted) (found []Port) {
	for start := 0; start < len(text); start++ {
		if rest := text[start:]; strings.HasPrefix(rest, "-p") || strings.HasPrefix(rest, "-P") {
			start += len("-p")
		}
		end := start
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		if word := text[start:end]; word != "" && len(word) <= len("65535") && '1' <= word[0] && word[0] <= '9' {
			if number, err := strconv.Atoi(word); err == nil && wanted(number) {
				found = append(found, Port{Start: start, End: end, Number: number})
			}
		}
		start = max(start, end-1)
	}
	return found
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// contextSize bounds the text on either side of a number that is read.
const contextSize = 2 << 10

func classifyAll(found []Port, around func(Port) (before, after string)) []Port {
	for i, port := range found {
		before, after := around(port)
		if port.Start == port.End && before != "" {
			before += ":"
		}
		found[i].Kind, found[i].Variable = classify(before[max(0, len(before)-contextSize):], after[:min(len(after), contextSize)])
	}
	return slices.DeleteFunc(found, func(port Port) bool { return port.Kind == 0 })
}

type patternSet struct {
	reference, address, hostBefore, assignment, option, hostOption, url, forward *regexp.Regexp
}

var patterns = sync.OnceValue(func() patternSet {
	return patternSet{
		reference:  regexp.MustCompile(`\$\{\w+\.[^}]*\}`),
		address:    regexp.MustCompile(`(\[[\w:.]*\]|\$\{[^{}]*\}|\$?[\w.-]+|^|[\s=]):(\$\{\w+:-)?$`),
		hostBefore: regexp.MustCompile(`(?i)(?:/dev/tcp/([^/\s]+)/|(?:server|source)=(?:tcp:)?([\w.]+),|\s(localhost|127\.0\.0\.1) +|(?://|@)([\w.]+)["']:)$`),
		assignment: regexp.MustCompile(`(?:^|[\s"';(])([A-Z_][A-Z0-9_]*)=["']?(?:\$\{\w+:-)?$`),
		option:     regexp.MustCompile(`(?i)(?:^|[\s"';?&{,])(?:-p\s*|--port[=\s]+|port=|"port":\s*)["']?$`),
		hostOption: regexp.MustCompile(`(?i)(?:^|[\s"';?&{,])(?:-h\s+|--host(?:name)?[=\s]+|(?:host|server)=|"host":\s*)["']?([^\s"';&]+)`),
		url:        regexp.MustCompile(`(\w+)://(?:[^\s/"']*@)?(\[[\w:.]*\]|[\w.-]+)([^\s"']*)`),
		forward:    regexp.MustCompile(`^:[\w\[]`),
	}
})

// classify judges a number by the text on either side of it.
func classify(before, after string) (kind Kind, variable string) {
	p := patterns()
	if address := p.address.FindStringSubmatch(before); address != nil {
		if IsEngineHost(address[1]) && !slices.Contains(strings.Fields(before), "ssh") {
			return EngineHost, ""
		}
		// In a forward, as in `docker run -p 127.0.0.1:8000:80`, the first port is this machine's.
		if runsElsewhere(before) && !p.forward.MatchString(after) {
			return 0, ""
		}
		return kindOf(strings.Trim(address[1], " \t\n="))
	}
	if runsElsewhere(before) {
		return 0, ""
	}
	if hosts := p.hostBefore.FindStringSubmatch(before); hosts != nil {
		return kindOf(cmp.Or(hosts[1:]...))
	}
	if assignment := p.assignment.FindStringSubmatch(before); assignment != nil && HostVariables(assignment[1]) != nil {
		return Assigned, assignment[1]
	}
	if !p.option.MatchString(before) {
		return 0, ""
	}
	if host := p.hostOption.FindStringSubmatch(before + after); host != nil {
		return kindOf(host[1])
	}
	if url := p.url.FindStringSubmatch(before + after); url != nil && defaultPort(url[1]) != 0 {
		return kindOf(url[2])
	}
	return kindByClient(before + after)
}

func kindOf(host string) (kind Kind, variable string) {
	name, fallback, _ := strings.Cut(host, ":-")
	switch {
	case IsEngineHost(host):
		return EngineHost, ""
	case IsLocal(host), strings.HasPrefix(host, "${services.") && strings.HasSuffix(host, ".host}"):
		return Local, ""
	case strings.HasPrefix(host, "$") && IsLocal(strings.TrimSuffix(fallback, "}")):
		return Unknown, strings.Trim(name, "${}")
	}
	return 0, ""
}

// IsEngineHost reports whether a host is an engine's name for this machine.
func IsEngineHost(host string) bool {
	return slices.Contains([]string{"host.docker.internal", "host.containers.internal"}, strings.ToLower(host))
}

// IsWebAddress reports whether a port ends the host of a URL that a browser could open.
func IsWebAddress(text string, port Port) bool {
	before := strings.ToLower(text[:port.Start])
	at := strings.LastIndex(before, "://")
	isScheme := func(scheme string) bool { return strings.HasSuffix(before[:at], scheme) }
	return at >= 0 && !strings.ContainsAny(before[at+len("://"):], "/ ,") && slices.ContainsFunc([]string{"http", "https", "ws", "wss"}, isScheme)
}

// runsElsewhere reports whether the start of a command hands the rest to another
// machine or a container, whose loopback is its own.
func runsElsewhere(command string) bool {
	engine := false
	for word := range strings.FieldsSeq(command) {
		switch strings.TrimSuffix(path.Base(word), ".exe") {
		case "ssh":
			return true
		case "docker", "docker-compose", "podman", "podman-compose", "nerdctl", "kubectl":
			engine = true
		case "exec", "run", "create":
			if engine {
				return !strings.Contains(strings.ReplaceAll(command, "=", " "), "--network host")
			}
		}
	}
	return false
}

// IsLocal reports whether a host, which may have a port, is this machine. So are
// no host at all, and the folder of a socket.
func IsLocal(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.ToLower(strings.Trim(host, "[]"))
	ip := net.ParseIP(host)
	return host == "" || host[0] == '/' || host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified() || IsEngineHost(host)
}

// HostVariables names the variables that may hold the host for a port variable:
// DB_HOST for DB_PORT. It is nil for a variable that is no port's.
func HostVariables(name string) (names []string) {
	upper := strings.ToUpper(name)
	switch {
	case upper == "PGPORT":
		return []string{"PGHOST", "PGHOSTADDR"}
	case upper == "MYSQL_TCP_PORT":
		return []string{"MYSQL_HOST"}
	case upper == "PORT":
		return []string{"HOST"}
	case !strings.HasSuffix(upper, "_PORT"):
		return nil
	}
	stem := name[:len(name)-len("PORT")]
	for _, word := range []string{"HOST", "HOSTNAME", "SERVER", "ADDR", "ADDRESS", "IP"} {
		names = append(names, stem+word, stem+strings.ToLower(word), stem+word[:1]+strings.ToLower(word[1:]))
	}
	return names
}

// AssignedIn gives the value that a command's text assigns to a variable, if any.
func AssignedIn(text, name string) (value string, ok bool) {
	for word := range strings.FieldsSeq(text) {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return strings.Trim(value, `"';`), true
		}
	}
	return "", false
}
