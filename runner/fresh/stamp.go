package fresh

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"unsafe"

	"devctl/sys/glob"
)

// A stamp describes a task's last run, and doubles as its stat cache.
//
// On disk it is the magic, a version byte, the doubt, the three lists and a
// CRC-32 of all that. Texts and lists start with their length as a uvarint; a
// part is its path and then partSize bytes, little-endian.
type stamp struct {
	Fingerprint
	doubt string // why this run proves nothing, if so
}

const (
	stampMagic   = "devctl stamp\n"
	stampVersion = 1
	partSize     = 4*8 + 4 + 1 + sha256.Size
)

var (
	errDamaged = errors.New("is damaged")
	errNewer   = errors.New("was written by a newer devctl; upgrade, or delete that file")
)

func (s stamp) encode() []byte {
	lists := [][]Part{s.Settings, s.Sources, s.Outputs}
	size := 64 + len(s.doubt)
	for _, list := range lists {
		for i := range list {
			size += 2 + len(list[i].Path) + partSize
		}
	}
	data := append(append(make([]byte, 0, size), stampMagic...), stampVersion)
	data = appendText(data, s.doubt)
	for _, list := range lists {
		data = binary.AppendUvarint(data, uint64(len(list)))
		for i := range list {
			data = list[i].appendTo(data)
		}
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func (p *Part) appendTo(data []byte) []byte {
	data = appendText(data, p.Path)
	for _, n := range [...]uint64{uint64(p.Size), uint64(p.Modified), uint64(p.Changed), p.Inode} {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	data = binary.LittleEndian.AppendUint32(data, uint32(p.Mode))
	var trusted byte
	if p.trusted {
		trusted = 1
	}
	return append(append(data, trusted), p.hash[:]...)
}

// decode returns a stamp whose texts point into data, which must not change.
func decode(data []byte) (stamp, error) {
	body, ok := bytes.CutPrefix(data, []byte(stampMagic))
	if !ok || len(body) < 1+crc32.Size {
		return stamp{}, errDamaged
	}
	if body[0] > stampVersion {
		return stamp{}, errNewer
	}
	end := len(data) - crc32.Size
	if body[0] != stampVersion || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return stamp{}, errDamaged
	}
	d := decoder{rest: body[1 : len(body)-crc32.Size]}
	s := stamp{doubt: d.text(), Fingerprint: Fingerprint{d.list(), d.list(), d.list()}}
	if d.failed || len(d.rest) > 0 {
		return stamp{}, errDamaged
	}
	return s, nil
}

type decoder struct {
	rest   []byte
	failed bool
}

// length reads a count of items that take at least size bytes each.
func (d *decoder) length(size int) int {
	n, width := binary.Uvarint(d.rest)
	if width <= 0 || n > uint64((len(d.rest)-width)/size) {
		d.failed = true
		return 0
	}
	d.rest = d.rest[width:]
	return int(n)
}

func (d *decoder) text() string {
	n := d.length(1)
	text := unsafe.String(unsafe.SliceData(d.rest), n)
	d.rest = d.rest[n:]
	return text
}

func (d *decoder) list() []Part {
	list := make([]Part, d.length(partSize))
	for i := range list {
		r := &list[i]
		r.Path = d.text()
		if len(d.rest) < partSize || i > 0 && r.Path <= list[i-1].Path {
			d.failed = true
			return nil
		}
		b, order := d.rest[:partSize], binary.LittleEndian
		r.Stat = glob.Stat{
			Size:     int64(order.Uint64(b)),
			Modified: int64(order.Uint64(b[8:])),
			Changed:  int64(order.Uint64(b[16:])),
			Inode:    order.Uint64(b[24:]),
			Mode:     fs.FileMode(order.Uint32(b[32:])),
		}
		r.trusted, r.hash = b[36] == 1, [sha256.Size]byte(b[37:])
		d.rest = d.rest[partSize:]
	}
	return list
}
