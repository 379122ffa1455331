package compat

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// The library's printf has no -v, no precision, no *, none of %q, %f, %e, %g, %X
// and %(...)T, and takes any text for the number 0.

// maxWidth bounds a width or a precision.
const maxWidth = 1 << 24

func (in *Interpreter) printf(args []string) int {
	flags, args, err := ParseFlags(args, "v:")
	switch {
	case err != nil:
		return in.Fail(2, "printf: %v; put -- before a format that starts with a dash", err)
	case len(args) == 0:
		return in.Fail(2, "printf: usage: printf [-v NAME] FORMAT [ARGUMENTS]")
	case flags.Has("v") && !IsReference(flags['v']):
		return in.Fail(2, "printf: %q is not a valid name", flags['v'])
	}
	f := formatter{in: in, args: args[1:]}
	for {
		before := len(f.args)
		f.format(args[0])
		if f.ended || len(f.args) == 0 || len(f.args) == before {
			break
		}
	}
	if flags.Has("v") {
		return max(f.status, statusOf(in.Set(flags['v'], string(f.out))))
	}
	return max(f.status, in.print("printf", string(f.out)))
}

type formatter struct {
	in     *Interpreter
	args   []string
	out    []byte
	status int
	ended  bool
}

// directive is what stands between a % and its letter. A precision below 0 is none.
type directive struct {
	flags            string
	width, precision int
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (f *formatter) next() (arg string) {
	if len(f.args) > 0 {
		arg, f.args = f.args[0], f.args[1:]
	}
	return arg
}

func (f *formatter) fail(format string, args ...any) {
	f.status = f.in.Fail(1, "printf: "+format, args...)
}

func (f *formatter) format(format string) {
	for format != "" && !f.ended {
		switch b, rest := format[0], format[1:]; {
		case b == '\\' && rest != "":
			var length int
			f.out, length = appendEscape(f.out, rest, formatEscapes)
			format = rest[length:]
		case b != '%':
			f.out, format = append(f.out, b), rest
		case strings.HasPrefix(rest, "%"):
			f.out, format = append(f.out, b), rest[1:]
		default:
			format = f.directive(rest)
		}
	}
}

// directive formats what follows a %, and returns the rest.
func (f *formatter) directive(format string) string {
	rest := strings.TrimLeft(format, "#'-+ 0")
	d := directive{flags: format[:len(format)-len(rest)], precision: -1}
	d.width, rest = f.count(rest)
	if d.width < 0 {
		d.width, d.flags = -d.width, d.flags+"-"
	}
	if after, ok := strings.CutPrefix(rest, "."); ok {
		d.precision, rest = f.count(after)
	}
	rest = strings.TrimLeft(rest, "hjlLtz")
	if rest == "" || max(d.width, d.precision) > maxWidth {
		f.ended = true
		f.fail("%%%s is not a format", format)
		return ""
	}
	if layout, after, ok := strings.Cut(rest[1:], ")T"); ok && rest[0] == '(' {
		f.text(d, f.time(layout))
		return after
	}
	f.convert(d, rest[0])
	return rest[1:]
}

func (f *formatter) count(format string) (n int, rest string) {
	if rest, ok := strings.CutPrefix(format, "*"); ok {
		return int(int32(f.integer(false))), rest
	}
	rest = strings.TrimLeft(format, "0123456789")
	n, _ = strconv.Atoi(format[:len(format)-len(rest)])
	return n, rest
}

func (f *formatter) convert(d directive, letter byte) {
	switch letter {
	case 's':
		f.text(d, f.next())
	case 'q':
		f.text(d, f.in.backslashQuoted(f.next()))
	case 'Q':
		f.pad(d, "", f.in.backslashQuoted(d.cut(f.next())), false)
	case 'b':
		var text string
		text, f.ended = unescape(f.next(), argumentEscapes)
		f.text(d, text)
	case 'c':
		f.pad(d, "", (f.next() + "\x00")[:1], false)
	case 'd', 'i', 'u', 'o', 'x', 'X':
		f.whole(d, letter)
	case 'f', 'F', 'e', 'E', 'g', 'G':
		f.fraction(d, letter)
	case 'a', 'A', 'n':
		f.ended = true
		f.in.Refuse(fmt.Sprintf("printf has no %%%c here; use %%e for a number, or ${#text} for a length", letter))
	default:
		f.ended = true
		f.fail("%%%c is not a format", letter)
	}
}

func (d directive) cut(text string) string {
	if d.precision >= 0 && d.precision < len(text) {
		return text[:d.precision]
	}
	return text
}

func (f *formatter) text(d directive, text string) { f.pad(d, "", d.cut(text), false) }

// pad counts bytes, as C does. Zeros go between the prefix and the text.
func (f *formatter) pad(d directive, prefix, text string, zeros bool) {
	missing := max(0, d.width-len(prefix)-len(text))
	switch {
	case d.has("-"):
		text = prefix + text + strings.Repeat(" ", missing)
	case zeros && d.has("0"):
		text = prefix + strings.Repeat("0", missing) + text
	default:
		text = strings.Repeat(" ", missing) + prefix + text
	}
	f.out = append(f.out, text...)
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has("+"):
		return "+"
	case d.has(" "):
		return " "
	}
	return ""
}

func (f *formatter) whole(d directive, letter byte) {
	signed := letter == 'd' || letter == 'i'
	n, prefix := f.integer(!signed), ""
	magnitude := uint64(n)
	if signed {
		prefix = d.sign(n < 0)
		if n < 0 {
			magnitude = -magnitude
		}
	}
	digits := fmt.Sprintf("%"+strings.NewReplacer("i", "d", "u", "d").Replace(string(letter)), magnitude)
	if n == 0 && d.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(0, d.precision-len(digits))) + digits
	if d.has("#") && letter == 'o' && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	} else if d.has("#") && letter|0x20 == 'x' && n != 0 {
		prefix = "0" + string(letter)
	}
	f.pad(d, prefix, digits, d.precision < 0)
}

// character returns the code that an argument such as 'a stands for.
func (f *formatter) character(arg string) (int64, bool) {
	if arg == "" || arg[0] != '\'' && arg[0] != '"' {
		return 0, false
	}
	r := append(f.in.chars(arg[1:]), 0)[0]
	if isRaw(r) {
		r -= rawByte
	}
	return int64(r), true
}

// integer reads as much of the next argument as is a number, as strtoimax does.
func (f *formatter) integer(unsigned bool) int64 {
	arg := f.next()
	if code, ok := f.character(arg); ok || arg == "" {
		return code
	}
	text, negative := strings.CutPrefix(strings.TrimLeft(arg, " \t\n"), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	base, allowed := 10, "0123456789"
	if len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		text, base, allowed = text[2:], 16, "0123456789abcdefABCDEF"
	} else if strings.HasPrefix(text, "0") {
		base, allowed = 8, "01234567"
	}
	rest := strings.TrimLeft(text, allowed)
	if rest != "" || text == "" {
		f.fail("%q is not an integer", arg)
	}
	n, _ := strconv.ParseUint(text[:len(text)-len(rest)], base, 64) // the highest there is, if it is too high
	switch {
	case negative && unsigned:
		return -int64(n)
	case negative:
		return -int64(min(n, -math.MinInt64))
	case unsigned:
		return int64(n)
	}
	return int64(min(n, math.MaxInt64))
}

// float reads the next argument with the 64 bits of a long double, so that it rounds as bash's does.
func (f *formatter) float() *big.Float {
	arg := f.next()
	if code, ok := f.character(arg); ok || arg == "" {
		return big.NewFloat(float64(code))
	}
	text := strings.TrimLeft(arg, " \t\n")
	const longest = 400
	for end := min(len(text), longest); end > 0; end-- {
		base := 10
		if strings.Contains(strings.ToLower(text[:end]), "0x") {
			base = 0
		}
		if n, _, err := big.ParseFloat(text[:end], base, 64, big.ToNearestEven); err == nil && n.MantExp(nil) < 1<<14 && n.MantExp(nil) > -1<<14 {
			if end < len(text) {
				f.fail("%q is not a number", arg)
			}
			return n
		}
	}
	f.fail("%q is not a number", arg)
	return new(big.Float)
}

func (f *formatter) fraction(d directive, letter byte) {
	n := f.float()
	sign := d.sign(n.Signbit())
	n.Abs(n)
	if d.precision < 0 {
		d.precision = 6
	}
	style, precision := letter|0x20, d.precision
	if style == 'g' && !n.IsInf() {
		style, precision = 'e', max(precision, 1)-1
		_, power, _ := strings.Cut(n.Text('e', precision), "e")
		if exponent, _ := strconv.Atoi(power); -4 <= exponent && exponent <= precision {
			style, precision = 'f', precision-exponent
		}
	}
	digits, exponent, hasExponent := strings.Cut(n.Text(style, precision), "e")
	switch hasPoint := strings.Contains(digits, "."); {
	case n.IsInf():
		digits = "inf"
	case d.has("#") && !hasPoint:
		digits += "."
	case letter|0x20 == 'g' && !d.has("#") && hasPoint:
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if hasExponent {
		digits += "e" + exponent
	}
	if letter < 'a' {
		digits = strings.ToUpper(digits)
	}
	f.pad(d, sign, digits, !n.IsInf())
}

func (f *formatter) time(layout string) string {
	at := time.Now()
	if len(f.args) > 0 {
		if seconds := f.integer(false); seconds == -2 {
			at = f.in.started
		} else if seconds != -1 {
			at = time.Unix(seconds, 0)
		}
	}
	text, err := f.in.host.FormatTime(cmp.Or(layout, "%X"), at)
	if err != nil {
		f.in.Refuse(fmt.Sprintf("printf %%(%s)T: %v", layout, err))
	}
	return text
}
