package coreutils

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"
	"regexp"
	"strings"
)

func sha256sum(inv *invocation) {
	if !inv.has("check") && inv.has("quiet", "status", "strict", "ignore-missing") {
		inv.fail("--quiet, --status, --strict and --ignore-missing go with -c")
		return
	}
	for _, name := range inv.inputs() {
		if inv.has("check") {
			inv.checkSums(name)
			continue
		}
		sum, err := inv.sha256Of(name)
		if !inv.check(err, "read", name) {
			continue
		}
		mark := " "
		if inv.last("binary", "text").name == "binary" {
			mark = "*"
		}
		name = filepath.ToSlash(name)
		if escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name); escaped != name {
			sum, name = `\`+sum, escaped
		}
		inv.print(sum + " " + mark + name + "\n")
	}
}

func (inv *invocation) sha256Of(name string) (string, error) {
	in, err := inv.open(name)
	if err != nil {
		return "", err
	}
	defer in.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, in)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// checkSums fails unless the list names at least one file, and all match.
func (inv *invocation) checkSums(list string) {
	format := regexp.MustCompile(`^\s*(\\?)(?:([[:xdigit:]]{64})[ \t][ *]?(.+)|SHA256 \((.+)\) = ([[:xdigit:]]{64}))$`)
	var checked, malformed int
	read := inv.eachRecord(list, '\n', func(text []byte) {
		line := strings.TrimSuffix(string(text), "\r")
		match := format.FindStringSubmatch(line)
		if match == nil {
			if line != "" && line[0] != '#' {
				malformed++
			}
			return
		}
		name := match[3] + match[4]
		if match[1] != "" {
			name = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
		}
		if inv.checkSum(name, match[2]+match[5]) {
			checked++
		}
	})
	switch {
	case !read:
	case checked == 0:
		inv.fail("'%s' has no checksum of a file that could be checked", list)
	case malformed > 0 && inv.has("strict"):
		inv.fail("lines of '%s' that are no checksum: %d", list, malformed)
	case malformed > 0 && !inv.has("status"):
		inv.warn("lines of '%s' that are no checksum: %d", list, malformed)
	}
}

// checkSum reports whether the file counts, which a missing one may not.
func (inv *invocation) checkSum(name, want string) bool {
	sum, err := inv.sha256Of(name)
	verdict := "OK"
	switch {
	case isMissing(err) && inv.has("ignore-missing"):
		return false
	case !inv.check(err, "read", name):
		verdict = "FAILED open or read"
	case !strings.EqualFold(sum, want):
		verdict, inv.status = "FAILED", 1
	}
	if !inv.has("status") && (verdict != "OK" || !inv.has("quiet")) {
		inv.print(name + ": " + verdict + "\n")
	}
	return true
}
