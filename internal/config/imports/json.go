package imports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// jsonDepth is how far down values are kept. Nothing deeper in a package.json matters here.
const jsonDepth = 3

// A jsonReader reads valid JSON into values, with their places.
type jsonReader struct {
	*json.Decoder
	text   []byte
	offset int // of at
	at     origin
}

func parseJSON(file string, text []byte) (*value, error) {
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: origin{file, 1, 1}}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, r.advance(max(0, int(bad.Offset)-1)).problem("this is not JSON: %v", bad)
	}
	r.UseNumber()
	return r.read(0)
}

// advance gives the place of an offset that is no earlier than the last.
func (r *jsonReader) advance(offset int) origin {
	passed := r.text[r.offset:offset]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		r.at.line, r.at.column = r.at.line+bytes.Count(passed, []byte("\n")), 1
		passed = passed[last+1:]
	}
	r.offset, r.at.column = offset, r.at.column+utf8.RuneCount(passed)
	return r.at
}

// next gives the place of the next token.
func (r *jsonReader) next() origin {
	return r.advance(len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], " \t\n,:")))
}

func (r *jsonReader) read(depth int) (*value, error) {
	v := &value{origin: r.next()}
	if depth > jsonDepth {
		return v, r.Decode(new(json.RawMessage))
	}
	token, err := r.Token()
	switch token {
	case nil:
		return v, err
	case json.Delim('['):
		v.shape = list
	case json.Delim('{'):
		v.shape = mapping
	default:
		v.shape, v.text = scalar, fmt.Sprint(token)
		if _, isString := token.(string); !isString {
			v.tag = notString
		}
		return v, nil
	}
	if err := r.readItems(v, depth); err != nil {
		return nil, err
	}
	_, err = r.Token()
	return v, err
}

// notString tags a JSON number or boolean.
const notString = "!literal"

// readItems fills a list or a mapping. Of two with one key, the later wins.
func (r *jsonReader) readItems(v *value, depth int) error {
	index := map[string]int{}
	for r.More() {
		at, key := r.next(), ""
		if v.shape == mapping {
			token, err := r.Token()
			if err != nil {
				return err
			}
			key = fmt.Sprint(token)
		}
		item, err := r.read(depth + 1)
		if err != nil {
			return err
		}
		item.origin, item.key = at, key
		if i, repeated := index[key]; repeated && v.shape == mapping {
			v.items[i] = item
		} else {
			index[key], v.items = len(v.items), append(v.items, item)
		}
	}
	return nil
}
