package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/sirupsen/logrus"
)

// DotenvFiles lists the scope's dotenv files, as absolute paths, later winning.
// The default ones need not exist.
func (s *Scope) DotenvFiles(profile string) []string {
	names := s.EnvFiles
	if names == nil {
		names = []string{".env", ".env.local"}
		if profile != "" {
			names = append(names, ".env."+profile)
		}
	}
	return s.AbsAll(names)
}

// AbsAll is Abs for each of several paths.
func (s *Scope) AbsAll(paths []string) []string {
	absolute := make([]string, len(paths))
	for i, path := range paths {
		absolute[i] = s.Abs(path)
	}
	return absolute
}

// A Dotenv is a dotenv file.
type Dotenv struct {
	Name string // relative to the checkout
	text []byte
}

// Dotenv gives a dotenv file, the same each time. One that isn't there is empty:
// Load has checked that the named ones are. The error is a Problem.
func (c *Config) Dotenv(path string) (Dotenv, error) {
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	if c.reader.dotenv[path] == nil {
		c.reader.dotenv[path] = sync.OnceValues(func() (Dotenv, error) { return c.readDotenv(path) })
	}
	return c.reader.dotenv[path]()
}

func (c *Config) readDotenv(path string) (Dotenv, error) {
	path = c.DotenvSource(path)
	name := c.Display(path)
	text, err := c.reader.read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errFolder) { // Python's virtual environments are often called .env
		return Dotenv{Name: name}, nil
	} else if err != nil {
		return Dotenv{}, unreadable(name, err)
	}
	if at := firstNonText(text); at >= 0 {
		return Dotenv{}, newFile(name, text).problem(at, notUTF8).WithFix(useUTF8)
	}
	if at := firstLoneReturn(text); at >= 0 {
		return Dotenv{}, newFile(name, text).problem(at, loneCarriageReturn).WithFix(useLineFeeds)
	}
	file := Dotenv{name, text}
	if err := file.checkGrowth(); err != nil {
		return Dotenv{}, err
	}
	return file.dropLoneComments(), nil
}

// firstLoneReturn finds a carriage return that is meant to end a line, or gives -1.
// The parser would take the next line for more of the comment or value before it.
func firstLoneReturn(text []byte) int {
	at := bytes.IndexByte(text, '\r')
	if at < 0 || !bytes.Contains(bytes.TrimRight(text, "\n"), []byte("\n")) {
		return at
	}
	if setting := regexp.MustCompile(`\r[ \t]*(export[ \t]+)?[\w.-]+[ \t]*=`).FindIndex(text); setting != nil {
		return setting[0]
	}
	return -1
}

// Values parses the file, with lookup for the variables that it uses. The error
// is a Problem, and quotes none of the file, which may hold secrets.
func (d Dotenv) Values(lookup func(name string) (string, bool)) (map[string]string, error) {
	if len(d.text) == 0 {
		return nil, nil
	}
	logrus.SetOutput(io.Discard) // where the parser mentions each unset variable
	values, err := dotenv.ParseWithLookup(io.MultiReader(bytes.NewReader(d.text), strings.NewReader("\n")), lookup)
	problem := Problem{File: d.Name, Column: 1, Cause: "this line is not NAME=value"}
	if _, nameless := values[""]; err == nil && nameless {
		return nil, d.Problem("", problem.Cause)
	} else if err == nil {
		return values, nil
	}
	_, _ = fmt.Sscanf(err.Error(), "line %d:", &problem.Line)
	missing, isMissing := errors.AsType[*template.MissingRequiredError](err)
	switch reference := d.lineMatching(`\$\{(services|instance|recipes)\.`); {
	case isMissing:
		problem.Line = d.lineMatching(`\$\{` + regexp.QuoteMeta(missing.Variable) + `:?\?`)
		problem.Cause = fmt.Sprintf("it requires the variable %s, which is not set", missing.Variable)
	case problem.Line == 0 && reference > 0:
		problem.Line, problem.Cause = reference, "references don't work in a dotenv file"
		problem.Fix = "set this variable under env in " + FileName
	case problem.Line == 0:
		problem.Line = d.lineMatching(`\$\{([^A-Za-z_]|\w*([^\w}:?+-]|$)|[^}]*$)`)
		problem.Cause = "a value has a ${ that is not ${NAME} or ${NAME:-default}"
		problem.Fix = "put it in 'single quotes', or write $$ for a dollar sign"
	case strings.Contains(err.Error(), "unterminated quoted value"):
		problem.Line, problem.Cause = d.lastOpenQuote(), "this quote is never closed"
	default:
		problem = d.withCause(problem)
	}
	return nil, problem
}

// withCause says why a line is not NAME=value, where it was pasted or merged there.
func (d Dotenv) withCause(problem Problem) Problem {
	lines := strings.Split(string(d.text), "\n")
	if problem.Line > len(lines) {
		return problem
	}
	name, _, _ := strings.Cut(lines[problem.Line-1], "=")
	at := max(0, strings.IndexAny(name, invisibleSpaces))
	if cause, fix := explainStray(name[:at], name[at:]); cause != "" {
		problem.Column, problem.Cause, problem.Fix = utf8.RuneCountInString(name[:at])+1, cause, fix
	}
	return problem
}

// lineMatching finds the first line, of those that expand variables, with a match
// for a pattern. It returns 0 if there is none.
func (d Dotenv) lineMatching(pattern string) int {
	wanted := regexp.MustCompile(pattern)
	for i, line := range strings.Split(string(d.text), "\n") {
		name, value, _ := strings.Cut(line, "=")
		if !strings.Contains(name, "#") && !strings.HasPrefix(strings.TrimSpace(value), "'") && wanted.MatchString(line) {
			return i + 1
		}
	}
	return 0
}

// lastOpenQuote finds the line on which a value opens a quote that it doesn't
// close. The parser only knows where it gave up looking.
func (d Dotenv) lastOpenQuote() int {
	found := 1
	for i, line := range strings.Split(string(d.text), "\n") {
		_, value, _ := strings.Cut(line, "=")
		value = strings.TrimSpace(value)
		if strings.IndexAny(value, `"'`) == 0 && !strings.Contains(value[1:], value[:1]) {
			found = i + 1
		}
	}
	return found
}

// Own gives the variables that the file sets, with "?" for whatever their values
// take from another variable. It is nil if the file doesn't parse.
func (d Dotenv) Own() map[string]string {
	values, _ := d.Values(func(string) (string, bool) { return "?", true })
	return values
}

// Problem reports something about a variable, on the last line that sets it.
func (d Dotenv) Problem(name, message string) Problem {
	problem := Problem{File: d.Name, Cause: message}
	for i, line := range strings.Split(string(d.text), "\n") {
		if end := strings.IndexAny(line, "=:"); end >= 0 && strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[:end]), "export ")) == name {
			problem.Line, problem.Column = i+1, strings.LastIndex(line[:end], name)+1
		}
	}
	return problem
}

// Doubts lists the values that parse, but probably not as their author meant. isSet
// reports the variables from outside the file. No part of a value is quoted: even what
// looks like a variable's name may be the end of a password.
func (d Dotenv) Doubts(isSet func(name string) bool) (doubts Problems) {
	own := d.Own()
	const mark = "\x00" // no file has one
	values, _ := d.Values(func(name string) (string, bool) {
		if _, here := own[name]; here || isSet(name) {
			return "?", true
		}
		return mark + name + mark, true
	})
	for name, value := range values {
		doubt, fix := "", ""
		for i, unset := range strings.Split(value, mark) {
			if i%2 == 1 && d.lineMatching(`\b`+regexp.QuoteMeta(name)+`\s*=.*\$(`+regexp.QuoteMeta(unset)+`\b|\{`+regexp.QuoteMeta(unset)+`\})`) > 0 {
				doubt, fix = "loses a part that starts with $, since no such variable is set", "if it is a dollar sign, put the value in 'single quotes'"
			}
		}
		if strings.IndexAny(value, "“”‘’") == 0 {
			doubt, fix = "starts with a curly quote, which becomes part of the value", "replace it with a straight one"
		} else if mangledWindowsPath(value) {
			doubt, fix = `looks like a Windows path whose \t or \n became a control character`, `put it in 'single quotes', or use /`
		}
		if doubt != "" {
			doubts = append(doubts, d.Problem(name, name+" "+doubt).WithFix(fix))
		}
	}
	return doubts
}
