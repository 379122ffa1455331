package compat

import "slices"

// The library's read spoils bytes that are not UTF-8 as it splits a line.

// SplitRecord splits what read has read into at most limit fields, of which the
// last takes the rest. A limit of 0 gives one field, untrimmed, and -1 is no limit.
// Unless raw, a backslash quotes the next character.
func (in *Interpreter) SplitRecord(record string, limit int, raw bool) (fields []string) {
	var chars []rune
	var escaped []bool
	all := in.chars(record)
	for i := 0; i < len(all); i++ {
		isEscape := !raw && all[i] == '\\'
		if isEscape {
			i++
			if i == len(all) {
				break
			}
		}
		chars, escaped = append(chars, all[i]), append(escaped, isEscape)
	}
	if limit == 0 {
		return []string{fromChars(chars)}
	}
	separators := in.chars(in.separators())
	at, end := 0, len(chars)
	separates := func(i int) bool { return i < end && !escaped[i] && slices.Contains(separators, chars[i]) }
	blank := func(i int) bool { return separates(i) && isBlank(chars[i]) }
	skipBlanks := func() {
		for blank(at) {
			at++
		}
	}
	for end > 0 && blank(end-1) {
		end--
	}
	for skipBlanks(); at < end; {
		start := at
		for at < end && !separates(at) {
			at++
		}
		stop := at
		skipBlanks()
		if separates(at) {
			at++
			skipBlanks()
		}
		if len(fields)+1 == limit && at < end {
			stop, at = end, end
		}
		fields = append(fields, fromChars(chars[start:stop]))
	}
	return fields
}
