// Package recipes fetches values, usually tokens, by HTTP or from a command,
// and keeps them in memory until shortly before they expire.
package recipes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const defaultTimeout = 10 * time.Second

// A Recipe says how to fetch some values: with a request to URL, or else from
// Script or Argv. It may hold secrets, so it may be sent to another devctl
// process but never stored.
type Recipe struct {
	Name string

	URL     Text
	Method  string // default GET, or POST with a Body or Form
	Headers map[string]Text
	Body    Text // values in it are escaped as its Content-Type requires
	Form    map[string]Text

	// A command's stdout, less the final newline, is the body.
	Script       string
	ScriptValues map[string]Text // by the text that stands for them in Script
	Argv         []Text
	Dir          string
	Env          []string
	Settings     []string // the part of Env that the config and dotenv files set

	Timeout time.Duration     // default 10 s
	Outputs map[string]string // name to dotted JSON path; "body" always exists
	Cache   Cache
}

// Cache says how long a recipe's outputs last. With nothing set they aren't
// cached; with several, the earliest end counts.
type Cache struct {
	ExpiresIn string // the JSON path of a lifetime in seconds
	JWT       string // the output whose exp claim is the end
	For       time.Duration
}

// A Book holds recipes by name, along with all that they refer to.
type Book map[string]Recipe

// Needs returns the sorted names of the recipes that r refers to.
func (r Recipe) Needs() []string {
	return r.parts().Needs()
}

// parts returns the parts of all of r's texts.
func (r Recipe) parts() Text {
	texts := append([]Text{r.URL, r.Body}, r.Argv...)
	for _, table := range []map[string]Text{r.Headers, r.Form, r.ScriptValues} {
		texts = slices.AppendSeq(texts, maps.Values(table))
	}
	return slices.Concat(texts...)
}

// A digest identifies a recipe's content.
type digest [sha256.Size]byte

// digest covers r and, through needs, the recipes that it refers to. Of Env it
// covers only Settings, or two terminals would never share a token.
func (r Recipe) digest(needs []digest) digest {
	r.Env = nil
	content, _ := json.Marshal(r) // strings and numbers always encode
	for _, need := range needs {
		content = append(content, need[:]...)
	}
	return sha256.Sum256(content)
}

// fetch follows the recipe once, given the outputs of those that it needs.
func (r Recipe) fetch(ctx context.Context, inputs outputSet) (result, error) {
	timeout := cmp.Or(r.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave no answer within %v (timeout_seconds)", timeout))
	defer cancel()

	get := r.request
	if r.Script != "" || len(r.Argv) > 0 {
		get = r.run
	}
	asked := time.Now()
	body, err := get(ctx, inputs)
	if err != nil {
		return result{}, err
	}
	// Programs and servers both end a bare token with a newline, which no header can carry.
	return r.read(strings.TrimSuffix(strings.TrimSuffix(body, "\n"), "\r"), asked)
}
