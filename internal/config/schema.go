package config

import (
	"encoding/json"
	"reflect"
	"strconv"
)

// Schema is the part of JSON Schema that the format needs.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        string             `json:"type,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Const       *bool              `json:"const,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Minimum     *float64           `json:"minimum,omitempty"`
	Above       *float64           `json:"exclusiveMinimum,omitempty"`
	Maximum     float64            `json:"maximum,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Additional  *Schema            `json:"additionalProperties,omitempty"`

	order []string // the keys of Properties, as the model has them
	never bool     // the schema `false`, which nothing matches
}

// MarshalJSON writes the schema that nothing matches as false, which editors
// explain better than its longer spellings.
func (s *Schema) MarshalJSON() ([]byte, error) {
	if s.never {
		return []byte("false"), nil
	}
	type plain Schema
	return json.Marshal((*plain)(s))
}

// JSONSchema describes devctl.toml, for editors. No key is required, since a
// fragment or the local file may hold any part of a table.
func JSONSchema() *Schema {
	schema := layouts{}.schema(reflect.TypeFor[document](), field{})
	schema.Dialect, schema.Title = "http://json-schema.org/draft-07/schema#", FileName
	return schema
}

func anyOf(types ...string) *Schema {
	schema := &Schema{}
	for _, name := range types {
		schema.AnyOf = append(schema.AnyOf, &Schema{Type: name})
	}
	return schema
}

func (ls layouts) schema(t reflect.Type, f field) *Schema {
	if c, ok := reflect.New(t).Interface().(selfDecoder); ok {
		return c.schema()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return ls.schema(t.Elem(), f)
	case reflect.Struct:
		return ls.tableSchema(ls.of(t))
	case reflect.Map:
		return &Schema{Type: "object", Additional: ls.schema(t.Elem(), f)}
	case reflect.Slice:
		return &Schema{Type: "array", Items: ls.schema(t.Elem(), f)}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.String:
		return &Schema{Type: "string", Enum: f.enum()}
	}
	schema := &Schema{Type: "number", Above: new(0.0)}
	if t.Kind() == reflect.Int {
		schema.Type = "integer"
	}
	if least, bounded := f.minimum(); bounded {
		schema.Minimum, schema.Above = &least, nil
	}
	return schema
}

func (ls layouts) tableSchema(shape *layout) *Schema {
	table := &Schema{Type: "object", Properties: map[string]*Schema{}, Additional: &Schema{never: true}, order: shape.keys()}
	for _, f := range shape.fields {
		property := ls.schema(f.typ, f)
		property.Description = f.tag.Get("doc")
		if text := f.tag.Get("default"); text != "" {
			if property.Type == "string" {
				text = strconv.Quote(text)
			}
			property.Default = json.RawMessage(text)
		}
		table.Properties[f.key] = property
	}
	if shape.alone == nil {
		return table
	}
	return &Schema{AnyOf: []*Schema{table, ls.schema(shape.alone.typ, *shape.alone)}}
}
