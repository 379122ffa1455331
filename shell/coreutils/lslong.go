package coreutils

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"
	"time"
)

// inode is what `ls -l` shows beyond fs.FileInfo.
type inode struct {
	links     int
	kibibytes int64 // on disk
	owner     owner
}

type owner struct{ uid, gid int }

func (l *lister) printTotal(entries []entry) {
	var total int64
	for _, e := range entries {
		total += inodeOf(e).kibibytes
	}
	if l.has("human-readable") {
		total *= 1024
	}
	l.print("total " + l.size(total) + "\n")
}

func (l *lister) listLong(entries []entry) {
	rows := make([][4]string, len(entries))
	var widths [4]int
	owners := map[owner][2]string{}
	for i, e := range entries {
		node := inodeOf(e)
		names, known := owners[node.owner]
		if !known {
			names[0], names[1] = node.owner.names()
			owners[node.owner] = names
		}
		rows[i] = [...]string{strconv.Itoa(node.links), names[0], names[1], l.size(e.Size())}
		for column, text := range rows[i] {
			widths[column] = max(widths[column], len(text))
		}
	}
	zone, _ := l.zone() // a listing is worth having in any zone
	for i, e := range entries {
		const halfYear = 4383 * time.Hour
		layout := "Jan _2 15:04"
		if age := time.Since(e.ModTime()); age < 0 || age > halfYear {
			layout = "Jan _2  2006"
		}
		row := rows[i]
		fmt.Fprintf(l.out, "%s %*s %-*s %-*s %*s %s %s\n", modeText(e.Mode()),
			widths[0], row[0], widths[1], row[1], widths[2], row[2], widths[3], row[3], e.ModTime().In(zone).Format(layout), l.longLabel(e))
	}
}

func (l *lister) longLabel(e entry) string {
	if !isLink(l.path(e.name), e) {
		return e.label + l.indicator(e.Mode())
	}
	target, err := os.Readlink(l.path(e.name))
	l.check(err, "read the link", e.name)
	if info, err := l.stat(e.name); err == nil && l.has("classify") {
		target += l.indicator(info.Mode())
	}
	return e.label + " -> " + target
}

// size formats n, under -h rounded up to two or three digits and a unit.
func (l *lister) size(n int64) string {
	if n < 1024 || !l.has("human-readable") {
		return strconv.FormatInt(n, 10)
	}
	value, units := float64(n)/1024, "KMGTPE"
	for math.Ceil(value) >= 1024 {
		value, units = value/1024, units[1:]
	}
	if tenths := math.Ceil(value * 10); tenths < 100 {
		return fmt.Sprintf("%.1f%c", tenths/10, units[0])
	}
	return fmt.Sprintf("%.0f%c", math.Ceil(value), units[0])
}

func modeText(mode fs.FileMode) string {
	text := []byte(mode.Perm().String())
	for i, kind := range [...]fs.FileMode{fs.ModeDir, fs.ModeSymlink, fs.ModeNamedPipe, fs.ModeSocket, fs.ModeDevice, fs.ModeCharDevice} {
		if mode&kind != 0 {
			text[0] = "dlpsbc"[i]
		}
	}
	for i, special := range specialModes {
		switch execute := &text[3*i+3]; {
		case mode&special == 0:
		case *execute == 'x':
			*execute = "sst"[i]
		default:
			*execute = "SST"[i]
		}
	}
	return string(text)
}
