package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/services/logs"
)

const (
	defaultLines = 100
	maxLines     = 1000
	maxLine      = 2000     // bytes of one line's text
	maxPage      = 48 << 10 // bytes of all lines, as JSON
	maxWait      = 50       // seconds; many clients give up on a call after 60
)

type logsInput struct {
	Services     []string `json:"services,omitempty" jsonschema:"Services, or a task for its last output. Default: all services."`
	Lines        int      `json:"lines,omitempty" jsonschema:"The most lines to return. Default: 100."`
	Cursor       string   `json:"cursor,omitempty" jsonschema:"The cursor of an earlier result for the same services: return the lines after it, rather than the last ones."`
	Grep         string   `json:"grep,omitempty" jsonschema:"Only lines that match this regular expression (RE2)."`
	SinceSeconds float64  `json:"since_seconds,omitempty" jsonschema:"Only lines from the last so many seconds."`
	WaitSeconds  float64  `json:"wait_seconds,omitempty" jsonschema:"If there is no line to return, wait this long for one."`
}

type logLine struct {
	Time      time.Time `json:"time"`
	Service   string    `json:"service"`
	Stream    string    `json:"stream"`
	Line      string    `json:"line"`
	Truncated bool      `json:"truncated,omitempty"`

	size int
}

type logPage struct {
	Lines   []logLine `json:"lines"`
	Cursor  string    `json:"cursor" jsonschema:"Pass it back to read on from here."`
	More    bool      `json:"more" jsonschema:"More lines already follow the cursor."`
	Omitted int       `json:"omitted,omitempty" jsonschema:"So many of the earliest lines asked for did not fit."`

	size int
}

func (s *server) addLogs() {
	add(s, sdk.Tool{
		Name: "logs", Annotations: readOnly("Read services' logs"),
		Description: "Read what services have printed, oldest first, even after they have stopped. Without a cursor it gives the last lines. " +
			"Pass the result's cursor back to get only what is new; with grep and wait_seconds, that waits for a line to appear.",
	}, func(p properties) {
		between(p["lines"], 1, maxLines)
		between(p["since_seconds"], 0, maxSeconds)
		between(p["wait_seconds"], 0, maxWait)
	}, readLogs)
}

func (in logsInput) query() (query logs.Query, err error) {
	query = logs.Query{Services: in.Services, Last: cmp.Or(in.Lines, defaultLines)}
	if in.SinceSeconds > 0 {
		query.Since = time.Now().Add(-duration(in.SinceSeconds))
	}
	if in.Grep != "" {
		if query.Grep, err = regexp.Compile(in.Grep); err != nil {
			return query, fmt.Errorf("grep: %w", err)
		}
	}
	if in.Cursor != "" {
		query.Last = -1
		if query.After, err = logs.ParseCursor(in.Cursor); err != nil {
			return query, fmt.Errorf("%.40q is not a cursor; pass that of an earlier result, or none", in.Cursor)
		}
	}
	return query, nil
}

var errPageFull = errors.New("no more lines are wanted")

func readLogs(c *call, in logsInput) (*logPage, error) {
	query, err := in.query()
	if err != nil {
		return nil, err
	}
	most := cmp.Or(in.Lines, defaultLines)
	page, err := c.readPage(query, most)
	if err != nil || len(page.Lines) > 0 || in.WaitSeconds == 0 {
		return page, err
	}
	if query.After, err = logs.ParseCursor(page.Cursor); err != nil {
		return nil, err
	}
	query.Last = -1
	waiting, cancel := context.WithTimeout(c.ctx, duration(in.WaitSeconds))
	defer cancel()
	following := query
	following.Follow = true
	if err := c.stack.Logs(waiting, following, func(logs.Line) error { return errPageFull }); err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	return c.readPage(query, most)
}

// readPage gives the query's last lines, or else the first ones after its cursor.
func (c *call) readPage(query logs.Query, most int) (*logPage, error) {
	page, forward := &logPage{Lines: []logLine{}}, query.Last < 0
	cursor := query.After
	if !forward {
		var err error
		if cursor, err = c.stack.LogsEnd(); err != nil { // first, or a line could fall between the two
			return nil, err
		}
	}
	type raw struct {
		logs.Line
		after logs.Cursor
	}
	var lines []raw
	err := c.stack.Logs(c.ctx, query, func(l logs.Line) error {
		page.More = len(lines) == most
		if page.More {
			return errPageFull
		}
		after := l.Cursor()
		l.Text = append([]byte(nil), l.Text[:min(len(l.Text), maxOutput)]...)
		lines = append(lines, raw{l, after})
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	// Only now, since a service may have been given a secret and printed it meanwhile.
	if err := c.learnSecrets(); err != nil {
		return nil, fmt.Errorf("cannot tell which secrets to mask: %w", err)
	}
	mask := c.mask()
	for _, l := range lines {
		line := logLineOf(l.Line, mask)
		if forward && page.size+line.size > maxPage {
			page.More = true
			break
		}
		page.add(line)
		cursor = l.after
	}
	page.Cursor = cursor.String()
	return page, nil
}

// add makes room for a line by dropping the earliest.
func (p *logPage) add(line logLine) {
	p.Lines, p.size = append(p.Lines, line), p.size+line.size
	for p.size > maxPage {
		p.Lines, p.size, p.Omitted = p.Lines[1:], p.size-p.Lines[0].size, p.Omitted+1
	}
}

func logLineOf(l logs.Line, mask mask) logLine {
	line := logLine{Time: l.Time.Truncate(time.Millisecond), Service: l.Service, Stream: l.Stream.String()}
	line.Line = strings.TrimSuffix(mask.printed(l.Text), "\r")
	line.Truncated = len(line.Line) > maxLine || len(l.Text) == maxOutput
	if len(line.Line) > maxLine {
		line.Line = strings.ToValidUTF8(line.Line[:maxLine], "")
	}
	encoded, _ := marshal(line) // strings and a time always encode
	line.size = len(encoded) + len(",")
	return line
}
