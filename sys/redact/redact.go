// Package redact recognizes secrets and keeps them out of text that is shown
// or stored.
package redact

import (
	"slices"
	"strings"
	"unicode"
)

// Mask stands in for a secret, whatever its length.
const Mask = "********"

// LooksSecret reports whether the name of a variable or header suggests that
// its value is a secret. It goes by words, so STRIPE_KEY and apiKey do, and
// KEYBOARD and MONKEY don't.
func LooksSecret(name string) bool {
	words := splitWords(name)
	for i, word := range words {
		switch word {
		case "PASS", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "CREDS", "SECRETS", "DSN", "AUTHORIZATION", "COOKIE":
			return true
		case "KEY", "KEYS":
			if i == 0 || words[i-1] != "PUBLIC" {
				return true
			}
		case "PWD", "AUTH", "PAT", "JWT", "SALT": // MYSQL_PWD, but neither PWD nor AUTH_URL
			if i > 0 && i == len(words)-1 {
				return true
			}
		}
		// These also count when run together with what comes before, as in PGPASSWORD.
		endings := []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"}
		if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
	}
	return false
}

// splitWords splits a name into upper-case words, at whatever is not a letter
// and where camelCase starts a new one.
func splitWords(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		if unicode.IsLower(last) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToUpper(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// MaskURLs masks the passwords of the URLs and connection strings in text.
func MaskURLs(text string) string {
	var masked strings.Builder
	done := 0
	for _, found := range findPasswords(text) {
		if found.start >= done {
			masked.WriteString(text[done:found.start] + Mask)
		}
		done = max(done, found.end)
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}

// A span is the offsets of a piece of text.
type span struct{ start, end int }

// findPasswords gives them in order. They may overlap.
func findPasswords(text string) (found []span) {
	add := func(start, end int) {
		if start < end {
			found = append(found, span{start, end})
		}
	}
	at := 0
	for i, piece := range strings.Split(text, "://") {
		if start, end := findPassword(piece); i > 0 {
			add(at+start, at+end)
		}
		at += len(piece) + len("://")
	}
	for i, wordStart := 0, 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '=' && namesPassword(text[:i]):
			start := i + 1
			i += len(settingAt(rest[1:]))
			add(start, i+1)
		case strings.HasPrefix(rest, "@tcp("), strings.HasPrefix(rest, "@unix("): // Go's MySQL driver: user:password@tcp(host)
			if user, _, found := strings.Cut(text[wordStart:i], ":"); found && !strings.Contains(text[wordStart:i], "://") {
				add(wordStart+len(user)+1, i)
			}
			wordStart = i
		case strings.IndexByte(" \t\r\n\"'", rest[0]) >= 0:
			wordStart = i + 1
		}
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}

// namesPassword reports whether text ends with a query's secret parameter, or with
// the key for a password in "host=db password=" or "Server=db;Pwd=".
func namesPassword(text string) bool {
	lead := strings.TrimRightFunc(text, func(r rune) bool { return r == '_' || r == '-' || unicode.IsLetter(r) })
	switch name := strings.ToLower(text[len(lead):]); lead[max(0, len(lead)-1):] {
	case "?", "&":
		return LooksSecret(text[len(lead):]) || name == "pwd"
	case ";":
		return name == "password" || name == "pwd"
	case " ", "":
		return name == "password"
	}
	return false
}

// settingAt returns the value that text starts with.
func settingAt(text string) string {
	if quoted, ok := strings.CutPrefix(text, "'"); ok && strings.Contains(quoted, "'") {
		return text[:len(before(quoted, "'"))+2]
	}
	return before(text, " \t\r\n\"'&;")
}

// findPassword takes the text that follows a URL's "://", and gives an empty range if there is none.
func findPassword(text string) (start, end int) {
	address := before(text, " \t\r\n\"")
	user, rest, ok := strings.Cut(address, ":")
	if !ok || strings.ContainsAny(user, "/?#[") {
		return 0, 0
	}
	authority := before(rest, "/?#")
	end = strings.LastIndexByte(authority, '@')
	if isPort := strings.Trim(authority, "0123456789") == ""; end < 0 && !isPort {
		end = strings.IndexByte(rest, '@') // a password pasted in with its "/" unescaped
	}
	return len(user) + 1, len(user) + 1 + end
}

// before returns text up to the first of chars, or all of it.
func before(text, chars string) string {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return text[:i]
	}
	return text
}
