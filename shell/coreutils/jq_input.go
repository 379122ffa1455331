package coreutils

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
)

// jqInputs is the stream that both the main loop and the filter's `input` take from.
type jqInputs struct {
	next  func() (jsonValue, bool)
	close func()
}

func (in *jqInputs) Next() (jsonValue, bool) { return in.next() }

func newJQInputs(inv *invocation, files []string, order *keyOrder) *jqInputs {
	if len(files) == 0 {
		files = []string{"-"}
	}
	values := inv.jqValues(files, order)
	if inv.has("slurp") {
		each := values
		values = func(yield func(jsonValue) bool) {
			var text strings.Builder
			all := []jsonValue{}
			var whole jsonValue
			if inv.has("raw-input") {
				for _, name := range files {
					text.WriteString(inv.contents(name))
				}
				whole = text.String()
			} else {
				for value := range each {
					all = append(all, value)
				}
				whole = all
			}
			if inv.status == 0 {
				yield(whole)
			}
		}
	}
	var in jqInputs
	in.next, in.close = iter.Pull(values)
	return &in
}

// jqValues yields the files' JSON values, or under -R their lines.
func (inv *invocation) jqValues(files []string, order *keyOrder) iter.Seq[jsonValue] {
	return func(yield func(jsonValue) bool) {
		wanted := true
		give := func(value jsonValue) bool {
			wanted = yield(value)
			return wanted
		}
		for _, name := range files {
			inv.read(name, func(in *input) error {
				if !inv.has("raw-input") {
					return decodeEach(in, order, give)
				}
				lines := newRecords(in, '\n')
				for wanted && lines.Scan() {
					give(lines.Text())
				}
				return lines.Err()
			})
			if !wanted {
				return
			}
		}
	}
}

func decodeAll(text string, order *keyOrder) ([]jsonValue, error) {
	values := []jsonValue{}
	err := decodeEach(strings.NewReader(text), order, func(value jsonValue) bool {
		values = append(values, value)
		return true
	})
	return values, err
}

func decodeEach(from io.Reader, order *keyOrder, yield func(jsonValue) bool) error {
	buffered := bufio.NewReader(from)
	if first, _ := buffered.Peek(1); string(first) == "\xef" { // as editors on Windows write
		if mark, _ := buffered.Peek(3); string(mark) == "\ufeff" {
			_, _ = buffered.Discard(len(mark))
		}
	}
	decoder := json.NewDecoder(buffered)
	for {
		var text json.RawMessage // checks the syntax and the depth
		err := decoder.Decode(&text)
		_, malformed := errors.AsType[*json.SyntaxError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case malformed || errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it is not JSON: " + err.Error())
		case err != nil:
			return err
		}
		tokens := json.NewDecoder(bytes.NewReader(text))
		tokens.UseNumber()
		if !yield(decodeValue(tokens, order)) {
			return nil
		}
	}
}

// decodeValue reads valid JSON, and records the order of each object's keys.
func decodeValue(tokens *json.Decoder, order *keyOrder) jsonValue {
	token, _ := tokens.Token()
	switch token {
	case json.Delim('['):
		items := []jsonValue{}
		for tokens.More() {
			items = append(items, decodeValue(tokens, order))
		}
		_, _ = tokens.Token()
		return items
	case json.Delim('{'):
		object := map[string]jsonValue{}
		var keys []string
		for tokens.More() {
			key := decodeValue(tokens, order).(string)
			if _, repeated := object[key]; !repeated {
				keys = append(keys, key)
			}
			object[key] = decodeValue(tokens, order)
		}
		_, _ = tokens.Token()
		order.record(object, keys)
		return object
	}
	return token
}
