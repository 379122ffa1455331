package display

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"
)

// groupMemory is how much of a task's output is held in memory. The rest goes to a file.
const groupMemory = 256 << 10

// A group is a task's output, held until the task ends. Each piece is a byte that
// says if it is stderr's, a length, and that many bytes.
type group struct {
	held  []byte
	spool *os.File
}

func (g *group) add(stderr bool, lines []byte) error {
	stream := byte(0)
	if stderr {
		stream = 1
	}
	g.held = append(binary.AppendUvarint(append(g.held, stream), uint64(len(lines))), lines...)
	if len(g.held) < groupMemory {
		return nil
	}
	if g.spool == nil {
		var err error
		if g.spool, err = os.CreateTemp("", "devctl-output-*"); err != nil {
			return err
		}
		os.Remove(g.spool.Name()) // where that works, a killed run leaves nothing
	}
	_, err := g.spool.Write(g.held)
	g.held = g.held[:0]
	return err
}

// writeTo ends the group.
func (g *group) writeTo(stdout, stderr io.Writer) error {
	var pieces io.Reader = strings.NewReader(string(g.held))
	if g.spool != nil {
		defer os.Remove(g.spool.Name())
		defer g.spool.Close()
		if _, err := g.spool.Seek(0, io.SeekStart); err != nil {
			return err
		}
		pieces = io.MultiReader(g.spool, pieces)
	}
	reader := bufio.NewReader(pieces)
	for {
		stream, err := reader.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := binary.ReadUvarint(reader)
		if err == nil {
			_, err = io.CopyN([]io.Writer{stdout, stderr}[stream], reader, int64(size))
		}
		if err != nil {
			return err
		}
	}
}

// foldStart and foldEnd are GitHub Actions' commands for a group that folds.
func foldStart(title string) string {
	return "::group::" + strings.ReplaceAll(OneLine(title), "%", "%25") + "\n"
}

const foldEnd = "::endgroup::\n"

// printGroup prints what is held of a node's output, if anything. That of a failure isn't folded.
func (p *Progress) printGroup(node string, failed bool) {
	g := p.groups[node]
	if g == nil {
		return
	}
	delete(p.groups, node)
	p.erase()
	stdout, stderr, screen := os.Stdout, os.Stderr, p.stdout
	if p.options.KeepStdout {
		stdout, screen = os.Stderr, p.stderr
	}
	start, end := screen.Paint(StyleOf(node), "── "+OneLine(node))+"\n", ""
	if p.options.Fold {
		stderr = stdout // GitHub reads the two apart, and would mix them up
	}
	if p.options.Fold && !failed {
		start, end = foldStart(node), foldEnd
	}
	_, _ = stdout.WriteString(start) // the next write fails too
	p.check(g.writeTo(stdout, stderr))
	_, _ = stdout.WriteString(end)
}

func (p *Progress) check(err error) {
	if err != nil && p.options.Broken != nil {
		p.options.Broken(err)
	}
}
