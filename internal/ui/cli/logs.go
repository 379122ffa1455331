package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/services/logs"
)

func logsCommand() *command {
	return &command{
		name: "logs", group: groupInspect, operands: "[SERVICE... | TASK]",
		summary: "Show what services have printed, or a task's last output",
		details: "Logs are on disk, so they outlast a restart and `down`.",
		examples: []string{
			"devctl logs -f  # follow all",
			"devctl logs api -n 100",
			"devctl logs --since 10m --grep 'error|panic'",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on as lines come"},
			&cli.IntFlag{Name: "tail", Aliases: []string{"n"}, Usage: "begin with the last `N` lines"},
			&cli.StringFlag{Name: "since", Usage: "begin at `TIME`: 10m, 14:30, 2026-01-31 or RFC 3339"},
			&cli.StringFlag{Name: "grep", Usage: "only lines that match `REGEXP`"},
			&cli.StringFlag{Name: "after-cursor", Usage: "begin after the line that --json gave `CURSOR`"},
			&cli.BoolFlag{Name: "timestamps", Aliases: []string{"t"}, Usage: "show each line's time"},
			&cli.BoolFlag{Name: "raw", Usage: "the services' bytes alone"},
		},
		json: true, maxNames: unlimited, completes: nodes,
		action: onStack(showLogs),
	}
}

func showLogs(c *call, s *stack.Stack) (err error) {
	format := logFormat{json: c.wantsJSON(), raw: c.flags.Bool("raw"), times: c.flags.Bool("timestamps")}
	if format.raw && (format.json || format.times) {
		return stack.Usagef("--raw prints the bytes alone, so it can't go with --json or --timestamps")
	}
	query := logs.Query{Services: c.names, Last: -1, Follow: c.flags.Bool("follow"), OutputOnly: format.raw}
	if c.flags.IsSet("tail") {
		query.Last = c.flags.Int("tail")
	}
	if c.flags.IsSet("since") {
		if query.Since, err = parseSince(c.flags.String("since"), time.Now()); err != nil {
			return err
		}
	}
	if c.flags.IsSet("grep") {
		if query.Grep, err = regexp.Compile(c.flags.String("grep")); err != nil {
			return stack.Usagef("--grep: %w", err)
		}
	}
	if cursor := c.flags.String("after-cursor"); cursor != "" {
		if query.After, err = logs.ParseCursor(cursor); err != nil {
			return stack.Usagef("--after-cursor: %w", err)
		}
	}
	err = printLogs(c.ctx, s, query, format)
	if c.ctx.Err() == nil {
		return err
	}
	return shownError{context.Cause(c.ctx)}
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		for _, whole := range []string{text, now.Format(time.DateOnly) + " " + text} {
			t, err := time.ParseInLocation(layout, whole, now.Location())
			if err == nil && whole != text && t.After(now) {
				return t.AddDate(0, 0, -1), nil // today has yet to reach that time
			} else if err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, stack.Usagef("--since takes a duration such as 10m or 48h, or a time such as 14:30 or 2026-01-31, not %q", text)
}

type logFormat struct{ json, raw, times bool }

// A logRecord is one line of `logs --json`.
type logRecord struct {
	Cursor  string    `json:"cursor"`
	Time    time.Time `json:"time"`
	Service string    `json:"service"`
	Stream  string    `json:"stream"`
	Line    string    `json:"line"`
}

func printLogs(ctx context.Context, s *stack.Stack, query logs.Query, format logFormat) error {
	names, err := s.LogNames(query.Services)
	if err == nil && len(names) == 0 {
		names, err = s.Logged()
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	query.Idle = func() { out.Flush() } // the next write reports a failure
	return cmp.Or(s.Logs(ctx, query, format.printer(out, names)), out.Flush())
}

// printer relies on out to remember a failed write until the line's last.
func (f logFormat) printer(out *bufio.Writer, names []string) func(logs.Line) error {
	if f.json {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return func(l logs.Line) error {
			return encoder.Encode(logRecord{l.Cursor().String(), l.Time, l.Service, l.Stream.String(), string(l.Text)})
		}
	}
	if f.raw {
		return func(l logs.Line) error {
			_, err := out.Write(l.Text)
			if l.Partial {
				return err
			}
			return out.WriteByte('\n')
		}
	}
	width := 0
	for _, name := range names {
		width = max(width, len(name))
	}
	screen, prefixes := display.For(os.Stdout), map[string]string{}
	return func(l logs.Line) error {
		if prefixes[l.Service] == "" {
			prefixes[l.Service] = screen.Paint(display.StyleOf(l.Service), fmt.Sprintf("%-*s |", width, l.Service)) + " "
		}
		if f.times {
			_, _ = out.WriteString(screen.Paint(display.Dim, l.Time.Format("2006-01-02 15:04:05.000 ")))
		}
		_, _ = out.WriteString(prefixes[l.Service])
		if l.Stream == logs.Notice {
			_, _ = out.WriteString(screen.Paint(display.Dim, "[devctl] "+string(l.Text)))
		} else {
			_, _ = out.Write(l.Text)
		}
		return out.WriteByte('\n')
	}
}
