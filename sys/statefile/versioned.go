package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

var (
	// ErrDamaged marks a file that holds something other than what Save writes.
	ErrDamaged = errors.New("damaged")
	// ErrNewer marks a file in a later format, which must be left as it is.
	ErrNewer = errors.New("written by a newer devctl")
)

// Save writes the struct v as a JSON object, with "version" beside its fields.
func Save[T any](path string, version int, v T) error {
	object, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	if object[0] != '{' {
		return fmt.Errorf("cannot save %s: %T is not a struct", path, v)
	}
	data := fmt.Appendf(nil, `{"version":%d`, version)
	if len(object) > len("{}") {
		data = append(data, ',')
	}
	return Write(path, append(append(data, object[1:]...), '\n'))
}

// Load reads what Save wrote with this version or an earlier one. Its errors
// match fs.ErrNotExist, ErrDamaged or ErrNewer, and come with the zero T.
func Load[T any](path string, version int) (T, error) {
	var zero, v T
	data, err := Read(path)
	if err != nil {
		return zero, err
	}
	if err := checkVersion(path, data, version); err != nil {
		return zero, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return zero, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	}
	return v, nil
}

// checkVersion comes before decoding, because a newer format may not fit at all.
func checkVersion(path string, data []byte, version int) error {
	if bytes.HasPrefix(data, fmt.Appendf(nil, `{"version":%d,`, version)) {
		return nil // as Save writes it, which spares a large file a second parse
	}
	var head struct {
		Version *int `json:"version"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	case head.Version == nil:
		return fmt.Errorf("%s is %w: it has no version", path, ErrDamaged)
	case *head.Version > version:
		return fmt.Errorf("%s was %w (format %d; this one reads %d); upgrade devctl", path, ErrNewer, *head.Version, version)
	}
	return nil
}
