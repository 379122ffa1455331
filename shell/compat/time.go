package compat

import (
	"fmt"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// The library's time reports on stdout, and ignores TIMEFORMAT.

func (in *Interpreter) timed(clause *syntax.TimeClause) (status int) {
	start := time.Now()
	if clause.Stmt != nil {
		status = in.step(clause.Stmt, false)
	}
	format, isSet := in.Lookup("TIMEFORMAT")
	if clause.PosixFormat {
		format = "real %2R"
	} else if !isSet {
		format = "\nreal\t%3lR"
	}
	report, ok := formatElapsed(format, time.Since(start))
	if !ok {
		in.Refuse("TIMEFORMAT has only %R here, since the shell is not a process; for CPU time, use the program: env time COMMAND")
	} else if format != "" {
		in.host.Write(2, "time", report+"\n")
	}
	return status
}

func formatElapsed(format string, elapsed time.Duration) (report string, ok bool) {
	for {
		text, rest, found := strings.Cut(format, "%")
		report += text
		if !found {
			return report, true
		}
		places, shown := 3, elapsed
		if rest != "" && '0' <= rest[0] && rest[0] <= '9' {
			places, rest = min(3, int(rest[0]-'0')), rest[1:]
		}
		shown = shown.Truncate([...]time.Duration{1000, 100, 10, 1}[places] * time.Millisecond)
		switch rest, long := strings.CutPrefix(rest, "l"); {
		case strings.HasPrefix(rest, "%"):
			report, format = report+"%", rest[1:]
		case !strings.HasPrefix(rest, "R"):
			return "", false
		case long:
			report, format = report+fmt.Sprintf("%dm%.*fs", shown/time.Minute, places, (shown%time.Minute).Seconds()), rest[1:]
		default:
			report, format = report+fmt.Sprintf("%.*f", places, shown.Seconds()), rest[1:]
		}
	}
}
