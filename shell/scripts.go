package shell

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// sniff reports whether a file is text, and the command in its #! line without folder or env.
func sniff(name string) (interpreter []string, isText bool) {
	file, err := os.Open(name)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := io.ReadFull(file, head)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	command, ok := strings.CutPrefix(strings.TrimPrefix(string(line), "\ufeff"), "#!")
	if !ok {
		return nil, bytes.IndexByte(head[:n], 0) < 0
	}
	interpreter = strings.Fields(command)
	for len(interpreter) > 0 && (path.Base(interpreter[0]) == "env" || interpreter[0] == "-S") {
		interpreter = interpreter[1:]
	}
	if len(interpreter) > 0 {
		interpreter[0] = path.Base(interpreter[0])
	}
	return interpreter, true
}

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash"}, strings.TrimPrefix(name, "/bin/"))
}

func (s *shell) runScriptFile(c call, path string, flags []string) int {
	text, err := os.ReadFile(path)
	if err != nil {
		return s.fail(c, 127, "%s: %v", c.args[0], rootCause(err))
	}
	if filepath.Base(c.args[0]) == c.args[0] {
		c.args = append([]string{filepath.ToSlash(path)}, c.args[1:]...)
	}
	return s.runText(c, c.args[0], string(text), flags)
}

// runText runs a script whose $0 and parameters are c.args, after set with flags.
// It inherits what a process would. The path is empty if it is not from a file.
func (s *shell) runText(c call, path, text string, flags []string) int {
	name := c.args[0]
	script, mistake := parseFile(path, text)
	if mistake != nil {
		return s.fail(c, 2, "%s: %v", name, mistake)
	}
	const maxScripts = 200
	if s.scripts >= maxScripts {
		s.Refuse(fmt.Sprintf("%s: scripts are nested over %d deep; look for one that runs itself without end", name, maxScripts))
		return 2
	}
	s.InProcess()
	other := s.child(s.ctx, c.streams)
	other.name, other.jobs, other.ownIn, other.scripts = name, nil, false, s.scripts+1
	c.args = c.args[1:]
	return other.runScript(c, script, flags...)
}

// runAsSh stands in for sh or bash where there is none.
func (s *shell) runAsSh(c call) int {
	var flags []string
	name, args, inline := c.args[0], c.args[1:], false
	for ; len(args) > 0 && (strings.HasPrefix(args[0], "-") || len(flags) > 0 && strings.HasSuffix(flags[len(flags)-1], "o")); args = args[1:] {
		flag := args[0]
		if strings.HasPrefix(flag, "-") {
			inline = inline || strings.Contains(flag, "c")
			flag = strings.NewReplacer("c", "", "l", "", "s", "").Replace(flag)
		}
		if strings.Trim(flag, "-") != "" {
			flags = append(flags, flag)
		}
	}
	switch {
	case len(args) == 0:
		text, _ := io.ReadAll(s.reader(c.stdin))
		c.args = []string{name}
		return s.runText(c, "", string(text), flags)
	case !inline:
		c.args = args
		return s.runScriptFile(c, absolute(c.dir, args[0]), flags)
	case len(args) == 1:
		c.args = []string{name}
	default:
		c.args = args[1:]
	}
	return s.runText(c, "", args[0], flags)
}
