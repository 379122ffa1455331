package resolve

import (
	"context"
	"iter"
	"slices"
	"sync"

	"devctl/internal/config"
	"devctl/sys/glob"
	"devctl/sys/redact"
)

// DotenvSecrets lists the values with secret-looking names in the dotenv files of
// the checkout and of all its nodes, as far as those can be read.
func (r *Resolver) DotenvSecrets() []string {
	var values []string
	for e := range r.dotenvLayers() {
		values = append(values, e.secrets...)
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// dotenvLayers gives, for the checkout and for each node, an evaluation of its dotenv files alone.
func (r *Resolver) dotenvLayers() iter.Seq[*evaluation] {
	return func(yield func(*evaluation) bool) {
		for _, name := range slices.Concat([]string{""}, config.Keys(r.config.Tasks), config.Keys(r.config.Services)) {
			e := r.begin(context.Background(), Preview, Target{Name: name})
			e.definitions = map[string]*definition{}
			_ = e.addDotenvFiles() // whatever is wrong, Check will say
			if !yield(e) {
				return
			}
		}
	}
}

// Redact returns a function that masks the secret variables and others in a
// message, even where a pattern has escaped them. It costs nothing until it is called.
func (environment *Environment) Redact(others ...string) func(message string) string {
	redactor := sync.OnceValue(func() *redact.Redactor {
		values := slices.Clone(others)
		for _, v := range environment.Variables {
			if v.Secret() {
				values = append(values, v.Value, glob.Escape(v.Value))
			}
		}
		return redact.NewRedactor(values...)
	})
	return func(message string) string { return redact.MaskURLs(redactor().Redact(message)) }
}

// mask hides, in an error of the evaluation, the secrets that it has met so far.
func (e *evaluation) mask(err error) error {
	if err == nil {
		return nil
	}
	known := &Environment{}
	for _, d := range e.definitions {
		known.add(Variable{Name: d.name, Value: d.value, tainted: d.secret})
	}
	return redact.Error(err, known.Redact(e.secrets...))
}
