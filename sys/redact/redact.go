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

// MaskURLs masks the password of every URL in text.
func MaskURLs(text string) string {
	pieces := strings.Split(text, "://")
	for i := 1; i < len(pieces); i++ {
		pieces[i] = maskPassword(pieces[i])
	}
	return strings.Join(pieces, "://")
}

// maskPassword takes the text that follows a URL's "://".
func maskPassword(text string) string {
	start, end := findPassword(text)
	if start >= end {
		return text
	}
	return text[:start] + Mask + text[end:]
}

// findPassword takes the same, and gives an empty range if there is none.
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
