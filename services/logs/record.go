package logs

import (
	"encoding/binary"
	"hash/crc32"
)

// A record on disk, little-endian:
//
//	0   2  magic
//	2   4  CRC-32 of all that follows, seeded with the record's offset
//	6   1  stream
//	7   1  flags
//	8   4  length of the payload
//	12  4  source
//	16  8  time, in Unix nanoseconds
//	24     payload
//
// Since the checksum ties a record to its offset, a reader can start at any byte
// and find the next record, even where a service prints a log file.
const (
	magic      = "\xf7\xd1" // never in UTF-8
	headerSize = 24
	maxRecord  = 64 << 10
)

const (
	continuesLine = 1 << iota // the payload's first line began in an earlier record
	endsSource                // nothing more comes from this source
)

// A record is a run of bytes from one source: whole lines, where possible.
type record struct {
	stream  Stream
	flags   uint8
	source  uint32 // tells apart those who write at once, so their lines don't mix
	time    int64
	payload []byte
	offset  int64 // of the header, once read
}

func (r *record) end() int64 { return r.offset + headerSize + int64(len(r.payload)) }

// from returns the part of the payload at or after an offset in the log.
func (r *record) from(offset int64) []byte {
	return r.payload[min(max(offset-r.offset-headerSize, 0), int64(len(r.payload))):]
}

// appendTo encodes the record but for its checksum, which seal adds.
func (r *record) appendTo(batch []byte) []byte {
	batch = append(append(batch, magic...), 0, 0, 0, 0, byte(r.stream), r.flags)
	batch = binary.LittleEndian.AppendUint32(batch, uint32(len(r.payload)))
	batch = binary.LittleEndian.AppendUint32(batch, r.source)
	batch = binary.LittleEndian.AppendUint64(batch, uint64(r.time))
	return append(batch, r.payload...)
}

// extend adds payload to the batch's last record, which begins at last.
func extend(batch []byte, last int, payload []byte) []byte {
	batch = append(batch, payload...)
	binary.LittleEndian.PutUint32(batch[last+8:], uint32(len(batch)-last-headerSize))
	return batch
}

func sizeOf(encoded []byte) int64 { return headerSize + int64(binary.LittleEndian.Uint32(encoded[8:])) }

// seal checksums a batch of records that is about to be written at offset.
func seal(batch []byte, offset int64) {
	for len(batch) > 0 {
		size := sizeOf(batch)
		binary.LittleEndian.PutUint32(batch[2:], checksum(batch[:size], offset))
		batch, offset = batch[size:], offset+size
	}
}

// payloadBeyond counts the payload of the records that aren't wholly within the
// first n bytes of a batch.
func payloadBeyond(batch []byte, n int64) (total int64) {
	for len(batch) > 0 {
		size := sizeOf(batch)
		n -= size
		if n < 0 {
			total += size - headerSize
		}
		batch = batch[size:]
	}
	return total
}

func checksum(encoded []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset), crc32.IEEETable, encoded[6:])
}

// decode returns the record that data, read at offset, begins with, if it is whole.
func decode(data []byte, offset int64) (record, bool) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic || Stream(data[6]) > Notice {
		return record{}, false
	}
	size := sizeOf(data)
	if size > int64(min(len(data), maxRecord)) || binary.LittleEndian.Uint32(data[2:]) != checksum(data[:size], offset) {
		return record{}, false
	}
	return record{
		stream:  Stream(data[6]),
		flags:   data[7],
		source:  binary.LittleEndian.Uint32(data[12:]),
		time:    int64(binary.LittleEndian.Uint64(data[16:])),
		payload: data[headerSize:size:size],
		offset:  offset,
	}, true
}
