package redact

import (
	"context"
	"slices"
	"sync"
)

// Known holds the secrets that a process has met, in memory, so that it can mask
// them after they have been replaced. The zero value is ready, and it is safe for
// concurrent use.
type Known struct {
	Limit int // of their bytes, beyond which the oldest are forgotten; 0 for none

	mu     sync.Mutex
	values []string // the oldest first
	size   int
}

// Add remembers values, except for one so long that it would crowd the others out.
func (k *Known) Add(values ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, value := range values {
		if len(value) >= minSecretLength && (k.Limit == 0 || len(value) <= k.Limit/4) && !slices.Contains(k.values, value) {
			k.values, k.size = append(k.values, value), k.size+len(value)
		}
	}
	for k.Limit > 0 && k.size > k.Limit {
		k.values, k.size = k.values[1:], k.size-len(k.values[0])
	}
}

// Values returns those that are known now.
func (k *Known) Values() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.values)
}

type knownKey struct{}

// Collect returns a context under which every secret passed to Fetched is added to
// known.
func Collect(ctx context.Context, known *Known) context.Context {
	return context.WithValue(ctx, knownKey{}, known)
}

// Fetched reports secrets to the context's collector, if it has one.
func Fetched(ctx context.Context, values ...string) {
	if known, ok := ctx.Value(knownKey{}).(*Known); ok {
		known.Add(values...)
	}
}
