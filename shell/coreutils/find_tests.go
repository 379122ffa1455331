package coreutils

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

func globTest(word, glob string) (predicate, error) {
	pattern, err := compileGlob(glob, word[1] == 'i')
	if word == "-name" || word == "-iname" {
		return func(file *found) bool { return pattern.Matches([]byte(base(file.name))) }, err
	}
	return func(file *found) bool { return pattern.Matches([]byte(file.name)) }, err
}

func regexTest(text, dialect string, ignoreCase bool) (predicate, error) {
	if dialect == "emacs" {
		text = emacsToBasic(text)
	}
	pattern, err := compilePattern(text, strings.HasSuffix(dialect, "extended") || strings.HasSuffix(dialect, "egrep"), ignoreCase)
	return func(file *found) bool {
		longest := pattern.FindAll([]byte(file.name), 1)
		return len(longest) > 0 && longest[0][0] == 0 && longest[0][1] == len(file.name)
	}, err
}

// emacsToBasic allows for Emacs's syntax having bare + and ?, and no counts.
func emacsToBasic(text string) string {
	var basic strings.Builder
	for text != "" {
		size := 1
		switch {
		case text[0] == '[':
			size = max(bracketLength(text), 1)
		case text[0] == '+' || text[0] == '?':
			basic.WriteByte('\\')
		case text[0] == '\\' && strings.IndexAny(text[1:], "+?{}") == 0:
			text = text[1:]
		case text[0] == '\\':
			size = min(2, len(text))
		}
		basic.WriteString(text[:size])
		text = text[size:]
	}
	return basic.String()
}

// kind is a file's letter for -type.
func (file *found) kind() string {
	switch mode := file.info.Mode(); {
	case file.link:
		return "l"
	case mode.IsDir():
		return "d"
	case mode&fs.ModeNamedPipe != 0:
		return "p"
	case mode&fs.ModeSocket != 0:
		return "s"
	case mode&fs.ModeCharDevice != 0:
		return "c"
	case mode&fs.ModeDevice != 0:
		return "b"
	}
	return "f"
}

func typeTest(kinds string) (predicate, error) {
	for kind := range strings.SplitSeq(kinds, ",") {
		if len(kind) != 1 || !strings.ContainsAny(kind, "fdlpscb") {
			return nil, errors.New("the types are f, d, l, p, s, c and b")
		}
	}
	return func(file *found) bool { return strings.Contains(kinds, file.kind()) }, nil
}

func (f *finder) isEmpty(file *found) bool {
	if !file.isDir() {
		return file.kind() == "f" && file.info.Size() == 0
	}
	entries, err := os.ReadDir(f.path(file.name))
	return f.check(err, "read", file.name) && len(entries) == 0
}

// parseBound reads N, +N or -N. side is what comparing a quantity with n must give.
func parseBound(text string) (n int64, side int, err error) {
	if rest, ok := strings.CutPrefix(text, "+"); ok {
		text, side = rest, 1
	} else if rest, ok := strings.CutPrefix(text, "-"); ok {
		text, side = rest, -1
	}
	bound, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, 0, errors.New("write a whole number, with + for more or - for less")
	}
	return int64(bound), side, nil
}

func sizeTest(text string) (predicate, error) {
	unit := int64(512)
	if last := len(text) - 1; last > 0 {
		if i := strings.IndexByte("ckMG", text[last]); i >= 0 {
			text, unit = text[:last], 1<<(10*i)
		}
	}
	n, side, err := parseBound(text)
	return func(file *found) bool { return cmp.Compare((file.info.Size()+unit-1)/unit, n) == side }, err
}

// ageTest rounds as GNU does: days down, and minutes up.
func (f *finder) ageTest(word, text string) (predicate, error) {
	n, side, err := parseBound(text)
	return func(file *found) bool {
		age := f.now.Sub(file.info.ModTime())
		switch {
		case word == "-mtime":
			return cmp.Compare(int64(age/(24*time.Hour)), n) == side
		case side < 0:
			return int64(age/time.Minute) < n
		}
		return cmp.Compare(int64((age+time.Minute-1)/time.Minute), n) == side
	}, err
}

func permTest(text string) (predicate, error) {
	mode := strings.TrimLeft(text, "-/")
	change, err := parseMode(mode, func() uint32 { return 0 })
	if err != nil {
		return nil, errors.New("write it like 644, -u+x or /111")
	}
	want := change.apply(0)
	return func(file *found) bool {
		switch has := file.info.Mode() & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky); text[0] {
		case '-':
			return has&want == want
		case '/':
			return has&want != 0 || want == 0
		default:
			return has == want
		}
	}, nil
}
