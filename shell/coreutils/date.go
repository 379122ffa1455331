package coreutils

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func date(inv *invocation) {
	format, err := inv.dateFormat()
	if err != nil {
		inv.fail("%s", err)
		return
	}
	when, err := inv.givenTime()
	if err != nil {
		inv.fail("%s", err)
		return
	}
	text, err := strftime(format, when)
	if err != nil {
		inv.fail("%s", err)
		return
	}
	inv.print(text + "\n")
}

func (inv *invocation) dateFormat() (string, error) {
	var formats []string
	for _, operand := range inv.operands {
		format, ok := strings.CutPrefix(operand, "+")
		if !ok {
			return "", fmt.Errorf("invalid operand '%s'; a format starts with +, and devctl's portable version doesn't set the clock", operand)
		}
		formats = append(formats, format)
	}
	for _, given := range inv.options {
		var format string
		switch given.name {
		case "rfc-email":
			format = "%a, %d %b %Y %T %z"
		case "iso-8601":
			format = abbreviated(cmp.Or(given.value, "date"), map[string]string{
				"date": "%F", "hours": "%FT%H%:z", "minutes": "%FT%R%:z", "seconds": "%FT%T%:z", "ns": "%FT%T,%N%:z",
			})
		case "rfc-3339":
			format = abbreviated(given.value, map[string]string{"date": "%F", "seconds": "%F %T%:z", "ns": "%F %T.%N%:z"})
		default:
			continue
		}
		if format == "" {
			return "", fmt.Errorf("invalid precision '%s' for --%s; write date, seconds or ns", given.value, given.name)
		}
		formats = append(formats, format)
	}
	if len(formats) > 1 {
		return "", fmt.Errorf("there are %d formats; quote one that has spaces", len(formats))
	}
	return append(formats, "%a %b %e %T %Z %Y")[0], nil
}

// abbreviated looks a word up by its start. No two keys have the same first letter.
func abbreviated(start string, values map[string]string) string {
	for word, value := range values {
		if start != "" && strings.HasPrefix(word, start) {
			return value
		}
	}
	return ""
}

// strftime formats a time as GNU's date does.
func strftime(format string, t time.Time) (string, error) {
	var err error
	directive := regexp.MustCompile(`%([-_0^]*)(\d{0,3})(:z|.?)`)
	text := directive.ReplaceAllStringFunc(format, func(whole string) string {
		parts := directive.FindStringSubmatch(whole)
		text, width, pad := timeField(parts[3], t)
		if text == "" {
			err = fmt.Errorf("devctl's portable version has no %s", whole)
			return ""
		}
		if parts[2] != "" {
			width, _ = strconv.Atoi(parts[2])
		}
		for _, flag := range parts[1] {
			switch flag {
			case '-':
				pad = ""
			case '_':
				pad = " "
			case '0':
				pad = "0"
			case '^':
				text = strings.ToUpper(text)
			}
		}
		if parts[3] == "N" { // its width counts decimal places
			return (text + strings.Repeat("0", width))[:width]
		}
		return strings.Repeat(pad, max(width-len(text), 0)) + text
	})
	return text, err
}

// timeField returns a directive's text, or "" if there is none, and how it is padded by default.
func timeField(name string, t time.Time) (text string, width int, pad string) {
	isoYear, isoWeek := t.ISOWeek()
	weekday, hour12 := int(t.Weekday()), (t.Hour()+11)%12+1
	if field, ok := map[string][2]int{
		"Y": {t.Year(), 4}, "C": {t.Year() / 100, 2}, "y": {t.Year() % 100, 2}, "m": {int(t.Month()), 2}, "d": {t.Day(), 2}, "e": {t.Day(), 2},
		"H": {t.Hour(), 2}, "k": {t.Hour(), 2}, "I": {hour12, 2}, "l": {hour12, 2}, "M": {t.Minute(), 2}, "S": {t.Second(), 2},
		"j": {t.YearDay(), 3}, "q": {(int(t.Month()) + 2) / 3, 1}, "u": {(weekday+6)%7 + 1, 1}, "w": {weekday, 1}, "s": {int(t.Unix()), 1},
		"G": {isoYear, 4}, "g": {isoYear % 100, 2}, "V": {isoWeek, 2},
		"U": {(t.YearDay() + 6 - weekday) / 7, 2}, "W": {(t.YearDay() + 6 - (weekday+6)%7) / 7, 2},
	}[name]; ok {
		if name == "e" || name == "k" || name == "l" {
			return strconv.Itoa(field[0]), field[1], " "
		}
		return strconv.Itoa(field[0]), field[1], "0"
	}
	if name == "N" {
		return fmt.Sprintf("%09d", t.Nanosecond()), 9, "0"
	}
	return t.Format(map[string]string{
		"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "p": "PM", "P": "pm", "z": "-0700", ":z": "-07:00", "Z": "MST",
		"F": time.DateOnly, "T": time.TimeOnly, "X": time.TimeOnly, "R": "15:04", "r": "03:04:05 PM", "D": "01/02/06", "x": "01/02/06", "c": time.ANSIC,
		"n": "\n", "t": "\t", "%": "%",
	}[name]), 0, " "
}
