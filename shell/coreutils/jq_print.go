package coreutils

import (
	"maps"
	"slices"

	"github.com/itchyny/gojq"
)

// A jsonPrinter writes values as jq does.
type jsonPrinter struct {
	order  *keyOrder
	indent string // "" for one line
	sorted bool
}

// text encodes a value that the filter made from origin, which may be nil.
func (p jsonPrinter) text(value, origin jsonValue) []byte { return p.append(nil, value, origin, 0) }

func (p jsonPrinter) append(out []byte, value, origin jsonValue, depth int) []byte {
	switch value := value.(type) {
	case []jsonValue:
		origins, _ := origin.([]jsonValue)
		return p.list(out, "[]", len(value), depth, func(out []byte, i int) []byte {
			if i < len(origins) {
				return p.append(out, value[i], origins[i], depth+1)
			}
			return p.append(out, value[i], nil, depth+1)
		})
	case map[string]jsonValue:
		origins, _ := origin.(map[string]jsonValue)
		keys := p.order.keys(value, origins)
		if p.sorted {
			keys = slices.Sorted(maps.Keys(value))
		}
		return p.list(out, "{}", len(keys), depth, func(out []byte, i int) []byte {
			out = append(p.append(out, keys[i], nil, 0), ':')
			if p.indent != "" {
				out = append(out, ' ')
			}
			return p.append(out, value[keys[i]], origins[keys[i]], depth+1)
		})
	}
	text, _ := gojq.Marshal(value) // which has no error for what gojq gives
	return append(out, text...)
}

func (p jsonPrinter) list(out []byte, brackets string, count, depth int, item func(out []byte, i int) []byte) []byte {
	out = append(out, brackets[0])
	for i := range count {
		if i > 0 {
			out = append(out, ',')
		}
		out = item(p.newLine(out, depth+1), i)
	}
	if count > 0 {
		out = p.newLine(out, depth)
	}
	return append(out, brackets[1])
}

func (p jsonPrinter) newLine(out []byte, depth int) []byte {
	if p.indent == "" {
		return out
	}
	out = append(out, '\n')
	for range depth {
		out = append(out, p.indent...)
	}
	return out
}
