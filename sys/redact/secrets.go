package redact

import (
	"net/url"
	"slices"
	"strings"
)

// SecretsIn returns the secrets among NAME=value entries: the values whose names
// look secret, and the passwords of URLs.
func SecretsIn(env []string) (values []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if LooksSecret(name) {
			values = append(values, value)
		}
		values = append(values, URLPasswords(value)...)
	}
	return values
}

// SecretsInArguments returns the values that MaskArguments would mask among a command's
// arguments, those of headers with secret-looking names, and the password of a -u user:password.
func SecretsInArguments(args []string) (values []string) {
	for i, arg := range args {
		name, value, assigned := strings.Cut(arg, "=")
		switch {
		case !LooksSecret(name):
		case assigned:
			values = append(values, value)
		case strings.HasPrefix(name, "-") && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			values = append(values, args[i+1])
		}
		if header, value, ok := strings.Cut(arg, ":"); ok && (isSecretHeader(header) || i > 0 && (args[i-1] == "-u" || args[i-1] == "--user")) {
			values = append(values, value[strings.LastIndexByte(value, ' ')+1:]) // past any scheme, such as Bearer
		}
		values = append(values, URLPasswords(arg)...)
	}
	return values
}

func isSecretHeader(name string) bool { return !strings.ContainsAny(name, " =/") && LooksSecret(name) }

// URLPasswords returns those that MaskURLs masks, as they are written and as they are meant.
func URLPasswords(text string) (passwords []string) {
	for _, found := range findPasswords(text) {
		written := text[found.start:found.end]
		passwords = append(passwords, written)
		if meant, err := url.PathUnescape(strings.Trim(written, "'")); err == nil {
			passwords = append(passwords, meant)
		}
	}
	return slices.Compact(passwords)
}

// MaskArguments masks, in a command line whose secrets are not known, the passwords
// of URLs and the values of options and variables whose names look secret.
func MaskArguments(commandLine string) string {
	words := strings.Split(MaskURLs(commandLine), " ")
	for i, word := range words {
		name, _, assigned := strings.Cut(word, "=")
		switch {
		case !LooksSecret(name):
		case assigned:
			words[i] = name + "=" + Mask
		case strings.HasPrefix(name, "-") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-"):
			words[i+1] = Mask
		}
	}
	return strings.Join(words, " ")
}
