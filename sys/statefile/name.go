package statefile

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// readableLength is how much of a name its file name keeps.
const readableLength = 64

// Name turns any name into a file name that is valid on every OS, and that no
// other name gives, even where case is ignored. A plain lower-case name stays as
// it is; the others become a readable prefix, "+" and a hash.
func Name(name string) string {
	if plain(name) {
		return name
	}
	readable := strings.Map(func(r rune) rune {
		if r == '.' || unusual(r) {
			return '_'
		}
		return r
	}, strings.ToLower(name))
	sum := sha256.Sum256([]byte(name))
	return readable[:min(len(readable), readableLength)] + "+" + hex.EncodeToString(sum[:8])
}

func plain(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return stem != "" && !isDeviceName(stem) && len(name) <= readableLength &&
		!strings.HasSuffix(name, ".") && !strings.ContainsFunc(name, unusual)
}

func unusual(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-_.", r)
}

// isDeviceName reports whether Windows reserves stem, whatever extension follows it.
func isDeviceName(stem string) bool {
	switch stem {
	case "con", "prn", "aux", "nul":
		return true
	}
	return len(stem) == 4 && (stem[:3] == "com" || stem[:3] == "lpt") && '0' <= stem[3] && stem[3] <= '9'
}
