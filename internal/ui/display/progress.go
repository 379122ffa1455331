package display

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"devctl/internal/stack"
	"devctl/runner"
	"devctl/sys/prose"
)

const (
	// frameInterval is how often the nodes in progress are drawn on a terminal.
	frameInterval = 80 * time.Millisecond
	// reportAfter is how long a node must run before it gets a line, when there is no
	// terminal.
	reportAfter = 500 * time.Millisecond
)

// Progress is a runner.Observer that shows progress on stderr, and prints each task's
// lines prefixed with its name. On a terminal the running nodes are redrawn in place,
// below a line for each that has ended. Elsewhere it prints plain lines.
type Progress struct {
	options        ProgressOptions
	stdout, stderr Screen

	mu     sync.Mutex
	active []activity        // in order of starting
	drawn  int               // rows of active on the screen
	frame  *time.Timer       // non-nil while a frame is due
	groups map[string]*group // by node
	lent   bool
	held   []string // lines to print when the terminal is given back
	width  int      // of the longest name that has had output
}

// ProgressOptions vary a Progress.
type ProgressOptions struct {
	Quiet      bool        // only warnings and tasks' output
	KeepStdout bool        // tasks' output all goes to stderr
	Grouped    bool        // each task's output comes in one piece, with no prefix
	Fold       bool        // with Grouped: mark those pieces for GitHub Actions
	Broken     func(error) // called when output can't be written
}

type activity struct {
	runner.Event
	since   time.Time
	printed string // the last plain line printed for it
}

// NewProgress returns a Progress, which prints nothing until its first event.
func NewProgress(options ProgressOptions) *Progress {
	return &Progress{options: options, stdout: For(os.Stdout), stderr: For(os.Stderr), groups: map[string]*group{}}
}

// Event implements runner.Observer.
func (p *Progress) Event(e runner.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.State == runner.Warning {
		text := e.Detail
		if e.Node != "" {
			text = e.Node + ": " + text
		}
		p.print(p.stderr.Paint(Yellow, "warning:") + " " + text)
		return
	}
	if e.State != runner.Running {
		p.printGroup(e.Node, e.State == runner.Failed)
	}
	if p.options.Quiet {
		return
	}
	if e.State == stack.Note {
		p.print(p.stderr.Paint(Dim, e.Detail))
		return
	}
	i := slices.IndexFunc(p.active, func(a activity) bool { return a.Node == e.Node && a.Kind == e.Kind })
	if e.State == runner.Running {
		p.running(i, e)
		return
	}
	took, elapsed := "", time.Duration(0)
	if i >= 0 {
		elapsed = e.Time.Sub(p.active[i].since)
		took = Duration(elapsed)
		p.active = slices.Delete(p.active, i, i+1)
	}
	if e.Kind == runner.VarNode && e.State == runner.Done && elapsed < reportAfter {
		return // a var is worth a line only if it was waited for
	}
	p.ended(e, took)
}

func (p *Progress) running(i int, e runner.Event) {
	switch {
	case i < 0:
		i, p.active = len(p.active), append(p.active, activity{Event: e, since: e.Time})
	case p.active[i].Detail == e.Detail:
		return
	default:
		p.active[i].Event = e
	}
	if !p.stderr.Live && e.Kind == runner.TaskNode {
		p.printActivity(&p.active[i]) // before its output
	} else {
		p.scheduleFrame()
	}
}

func (p *Progress) printActivity(a *activity) {
	if line := a.Node + ": " + describeActivity(a.Event); line != a.printed {
		p.print(line)
		a.printed = line
	}
}

func describeActivity(e runner.Event) string {
	verbs := map[runner.Kind]string{runner.ServiceNode: "starting", runner.RecipeNode: "fetching", runner.VarNode: "computing", stack.StopNode: "stopping"}
	verb, detail := cmp.Or(verbs[e.Kind], "running"), OneLine(e.Detail)
	switch {
	case detail == "":
		return verb
	case e.Waiting:
		return detail
	}
	return verb + " (" + detail + ")"
}

func (p *Progress) ended(e runner.Event, took string) {
	var text string
	mark, style := "✓", Green
	detail := OneLine(e.Detail)
	switch e.State {
	case runner.Done:
		words := map[runner.Kind]string{runner.ServiceNode: "ready", runner.RecipeNode: "fetched", runner.VarNode: "computed", stack.StopNode: "stopped"}
		text = cmp.Or(words[e.Kind], "done")
		if took != "" {
			text += " in " + took
		}
		if detail != "" {
			text += " (" + detail + ")"
		}
		if e.Kind == stack.StopNode {
			mark, style = "■", Dim
		}
	case runner.Skipped:
		if detail == "" || e.Kind == runner.HookNode {
			return // it only groups others, or its service has a line
		}
		mark, style, text = "·", Dim, detail
	case runner.WouldRun:
		mark, style, text = "▸", Cyan, "would run"
		if e.Restart {
			text = "would restart"
		} else if e.Kind == runner.ServiceNode {
			text = "would start"
		}
		if detail != "" {
			text += " (" + detail + ")"
		}
	case runner.Failed:
		mark, style, text = "✗", Red, "failed"
		if took != "" { // the report has the cause
			text += " after " + took
		}
	case runner.Blocked:
		mark, style, text = "-", Yellow, "blocked by "+detail
	default:
		mark, style, text = "-", Yellow, string(e.State)
	}
	if p.stderr.Live {
		p.print(p.stderr.Paint(style, mark) + " " + e.Node + " " + p.stderr.Paint(Dim, text))
	} else {
		p.print(e.Node + ": " + text)
	}
}

// Output implements runner.Observer.
func (p *Progress) Output(node string, stderr bool, lines []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.options.Grouped {
		p.groups[node] = cmp.Or(p.groups[node], &group{})
		p.check(p.groups[node].add(stderr, lines))
		return
	}
	file, screen := os.Stdout, p.stdout
	if stderr || p.options.KeepStdout {
		file, screen = os.Stderr, p.stderr
	}
	name := node
	if screen.Live {
		p.width = max(p.width, min(utf8.RuneCountInString(node), 24))
		name = fmt.Sprintf("%-*s", p.width, node)
	}
	prefix := screen.Paint(StyleOf(node), name+" |") + " "
	text := make([]byte, 0, len(lines)+len(prefix)*bytes.Count(lines, []byte{'\n'}))
	for line := range bytes.Lines(lines) {
		text = append(append(text, prefix...), line...)
	}
	p.erase()
	_, err := file.Write(text)
	p.check(err)
}

// Lend implements runner.Observer.
func (p *Progress) Lend(node string) (giveBack func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	announce := p.stderr.Live && !p.options.Quiet
	if announce {
		p.print(p.stderr.Paint(Cyan, "▸") + " " + node)
	}
	// On stderr, so that the task's stdout can still be captured.
	fold := p.options.Fold && !p.options.Quiet
	if fold {
		fmt.Fprint(os.Stderr, foldStart(node))
	}
	p.lent = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if announce {
			// A row of spaces wraps only if the task left its last line open.
			columns, _ := Size(os.Stderr)
			fmt.Fprint(os.Stderr, strings.Repeat(" ", columns)+"\r\x1b[K")
		}
		if fold {
			fmt.Fprint(os.Stderr, "\n"+foldEnd) // the task may have left its last line open
		}
		p.lent = false
		for _, line := range p.held {
			p.print(line)
		}
		p.held = nil
	}
}

// Clear takes the nodes in progress off the screen, so that the caller may write.
// It can be used again afterwards.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = nil
	p.erase()
}

func (p *Progress) print(line string) {
	if p.lent {
		p.held = append(p.held, line)
		return
	}
	p.erase()
	fmt.Fprintln(os.Stderr, line)
}

func (p *Progress) erase() {
	if p.drawn > 0 {
		fmt.Fprint(os.Stderr, p.eraser())
		p.drawn = 0
	}
}

func (p *Progress) eraser() string {
	if p.drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", p.drawn)
}

func (p *Progress) scheduleFrame() {
	if p.frame == nil {
		p.frame = time.AfterFunc(frameInterval, p.draw)
	}
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frame = nil
	if len(p.active) == 0 {
		return
	}
	p.scheduleFrame()
	if p.lent {
		return
	}
	if !p.stderr.Live {
		for i := range p.active {
			if time.Since(p.active[i].Time) >= reportAfter {
				p.printActivity(&p.active[i])
			}
		}
		return
	}
	columns, rows := Size(os.Stderr)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	mark := p.stderr.Paint(Cyan, string(spinner[time.Now().UnixMilli()/frameInterval.Milliseconds()%int64(len(spinner))]))
	shown := p.active[:min(len(p.active), max(1, min(rows-3, 12)))]
	text := p.eraser() + "\x1b[?7l" // no wrapping: each node must stay one row
	for _, a := range shown {
		state := fmt.Sprintf("%.*s %.1fs", max(0, columns-len(a.Node)-12), describeActivity(a.Event), time.Since(a.since).Seconds())
		text += mark + " " + a.Node + " " + p.stderr.Paint(Dim, state) + "\n"
	}
	p.drawn = len(shown)
	if len(shown) < len(p.active) {
		text += p.stderr.Paint(Dim, " "+prose.More(len(p.active)-len(shown))) + "\n"
		p.drawn++
	}
	fmt.Fprint(os.Stderr, text+"\x1b[?7h")
}
