package config

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// checkGrowth refuses a file whose variables would expand past maxFileSize, as a
// few lines that each double the last do. The parser has no such limit.
func (d Dotenv) checkGrowth() error {
	if !bytes.Contains(d.text, []byte("$")) {
		return nil
	}
	setting, use := regexp.MustCompile(`^\s*(?:export\s+)?(\w+)\s*[=:]`), regexp.MustCompile(`\$\{?(\w+)`)
	sizes, name, total := map[string]int{}, "", 0
	for i, line := range strings.Split(string(d.text), "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		size := len(line)
		for _, used := range use.FindAllStringSubmatch(line, -1) {
			size += sizes[used[1]]
		}
		if match := setting.FindStringSubmatch(line); match != nil {
			name, sizes[match[1]] = match[1], 0
		}
		sizes[name], total = sizes[name]+size, total+size
		if total > 2*maxFileSize {
			return Problem{File: d.Name, Line: i + 1, Column: 1, Cause: fmt.Sprintf("by this line its variables expand past the limit of %d MiB", 2*maxFileSize>>20)}
		}
	}
	return nil
}

// dropLoneComments makes `NAME= # a comment` the empty value that it is in a
// shell. The parser takes the comment for the value.
func (d Dotenv) dropLoneComments() Dotenv {
	if !bytes.Contains(d.text, []byte(" #")) && !bytes.Contains(d.text, []byte("\t#")) {
		return d
	}
	lone := regexp.MustCompile(`(?m)^([ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=)[ \t]+#.*$`)
	if !lone.Match(d.text) {
		return d
	}
	own := d.Own()
	d.text = lone.ReplaceAllFunc(d.text, func(line []byte) []byte {
		match := lone.FindSubmatch(line)
		if _, set := own[string(match[2])]; !set && own != nil {
			return line // it is inside a quoted value
		}
		return match[1]
	})
	return d
}
