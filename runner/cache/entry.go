package cache

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"devctl/runner/fresh"
	"devctl/sys/glob"
)

// An entry is, for each file, a header, its path and its content (a symlink's
// is its target), and at the end a SHA-256 of the key and all that.
type header struct {
	Mode     fs.FileMode
	PathSize uint16
	Size     int64
}

// A member is a file in an entry.
type member struct {
	path    string
	mode    fs.FileMode
	content *io.SectionReader
}

var errDamaged = errors.New("the entry is damaged")

func writeEntry(to io.Writer, key, dir string, files []fresh.File) (size int64, err error) {
	seal := sha256.New()
	seal.Write([]byte(key))
	buffered := bufio.NewWriterSize(io.MultiWriter(to, seal), 64<<10)
	for _, file := range files {
		n, err := writeMember(buffered, dir, file)
		if err != nil {
			return 0, err
		}
		size += n
	}
	if err := buffered.Flush(); err != nil {
		return 0, err
	}
	n, err := to.Write(seal.Sum(nil))
	return size + int64(n), err
}

func writeMember(to *bufio.Writer, dir string, file fresh.File) (size int64, err error) {
	path := glob.Join(dir, file.Path)
	var content io.Reader
	if file.Mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		if err != nil {
			return 0, err
		}
		content, size = strings.NewReader(target), int64(len(target))
	} else {
		opened, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		defer opened.Close()
		content, size = opened, file.Size
	}
	head, err := binary.Append(nil, binary.LittleEndian, header{file.Mode, uint16(len(file.Path)), size})
	if err != nil {
		return 0, err
	}
	head = append(head, file.Path...)
	if _, err := to.Write(head); err != nil {
		return 0, err
	}
	sum := sha256.New()
	copied, err := to.ReadFrom(io.TeeReader(content, sum))
	if err == nil && (copied != size || [sha256.Size]byte(sum.Sum(nil)) != file.Hash) {
		err = fmt.Errorf("output %s changed after the task ended", file.Path)
	}
	return int64(len(head)) + size, err
}

// readEntry verifies an entry and lists its members.
func readEntry(file *os.File, key string) ([]member, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	end := info.Size() - sha256.Size
	if end < 0 {
		return nil, errDamaged
	}
	seal := sha256.New()
	seal.Write([]byte(key))
	if _, err := io.Copy(seal, io.NewSectionReader(file, 0, end)); err != nil {
		return nil, err
	}
	var stored [sha256.Size]byte
	if _, err := file.ReadAt(stored[:], end); err != nil || stored != [sha256.Size]byte(seal.Sum(nil)) {
		return nil, errDamaged
	}

	var members []member
	for offset := int64(0); offset < end; {
		rest := io.NewSectionReader(file, offset, end-offset)
		var head header
		if binary.Read(rest, binary.LittleEndian, &head) != nil {
			return nil, errDamaged
		}
		path := make([]byte, head.PathSize)
		offset += int64(binary.Size(head) + len(path))
		if _, err := io.ReadFull(rest, path); err != nil || head.Size < 0 || head.Size > end-offset {
			return nil, errDamaged
		}
		members = append(members, member{string(path), head.Mode, io.NewSectionReader(file, offset, head.Size)})
		offset += head.Size
	}
	return members, nil
}
