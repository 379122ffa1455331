package cache

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
)

// On a server, an entry is an ActionResult of Bazel's remote execution API: a
// protocol buffer of which only these fields are written or read.
const (
	resultOutputFiles = 2 // ActionResult.output_files
	resultExitCode    = 4 // ActionResult.exit_code
	filePath          = 1 // OutputFile.path
	fileDigest        = 2 // OutputFile.digest
	digestHash        = 1 // Digest.hash
	digestSize        = 2 // Digest.size_bytes
)

// The paths in an ActionResult stand for no file. It names every blob of the entry, so
// that a server keeps them together. Servers add fields of their own, so the signature
// can't be of its bytes: it travels in a path, and is of the manifest.
const (
	manifestPath    = "devctl/manifest"
	signaturePrefix = "devctl/signature/"
	blobPrefix      = "devctl/blobs/"
)

// The wire types of a protocol buffer.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

var errNoResult = errors.New("its answer is no entry of devctl's")

func encodeResult(entry Entry, blobs []Digest) (result []byte) {
	add := func(path string, blob Digest) {
		digest := appendBytes(nil, digestHash, []byte(blob.Hash.String()))
		digest = binary.AppendUvarint(append(digest, digestSize<<3|wireVarint), uint64(blob.Size))
		result = appendBytes(result, resultOutputFiles, appendBytes(appendBytes(nil, filePath, []byte(path)), fileDigest, digest))
	}
	add(manifestPath, entry.Manifest)
	if entry.Signature != nil {
		add(signaturePrefix+hex.EncodeToString(entry.Signature), entry.Manifest)
	}
	for i, blob := range blobs {
		add(blobPrefix+strconv.Itoa(i), blob)
	}
	return result
}

func appendBytes(message []byte, number byte, value []byte) []byte {
	return append(binary.AppendUvarint(append(message, number<<3|wireBytes), uint64(len(value))), value...)
}

func decodeResult(data []byte) (entry Entry, err error) {
	result, ok := parseMessage(data)
	if !ok || result.numbers[resultExitCode] != 0 {
		return entry, errNoResult
	}
	for _, data := range result.values[resultOutputFiles] {
		file, _ := parseMessage(data)
		path := string(file.last(filePath))
		if signature, signed := strings.CutPrefix(path, signaturePrefix); signed {
			entry.Signature, _ = hex.DecodeString(signature) // a damaged one verifies nothing
		}
		digest, _ := parseMessage(file.last(fileDigest))
		if path == manifestPath && entry.Manifest.Hash.UnmarshalText(digest.last(digestHash)) == nil {
			entry.Manifest.Size = int64(digest.numbers[digestSize])
		}
	}
	if entry.Manifest.Size <= 0 {
		return entry, errNoResult
	}
	return entry, nil
}

// A message is a protocol buffer's fields, by their numbers.
type message struct {
	values  map[uint64][][]byte
	numbers map[uint64]uint64
}

func (m message) last(number uint64) []byte {
	if values := m.values[number]; len(values) > 0 {
		return values[len(values)-1]
	}
	return nil
}

func parseMessage(data []byte) (message, bool) {
	m := message{map[uint64][][]byte{}, map[uint64]uint64{}}
	for len(data) > 0 {
		tag, width := binary.Uvarint(data)
		if width <= 0 {
			return message{}, false
		}
		data = data[width:]
		value, width := binary.Uvarint(data)
		switch wire := tag & 7; {
		case wire == wireVarint && width > 0:
			m.numbers[tag>>3], data = value, data[width:]
		case wire == wireBytes && width > 0 && value <= uint64(len(data)-width):
			m.values[tag>>3], data = append(m.values[tag>>3], data[width:][:value]), data[width:][value:]
		case wire == wireFixed64 && len(data) >= 8:
			data = data[8:]
		case wire == wireFixed32 && len(data) >= 4:
			data = data[4:]
		default:
			return message{}, false
		}
	}
	return m, true
}
