package recipes

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"devctl/sys/redact"
)

// A Broker fetches recipes and caches their outputs, by the recipe's content,
// so an edited recipe is fetched anew. Failures aren't cached. It is safe for
// concurrent use: callers share one request, which is abandoned only when all
// of them have cancelled.
type Broker struct {
	issued redact.Known

	mu      sync.Mutex
	cache   map[digest]result
	flights map[digest]*flight
}

// A flight is a fetch in progress.
type flight struct {
	waiters int // guarded by Broker.mu
	cancel  context.CancelFunc
	done    chan struct{} // closed once result and err are set
	result  result
	err     error
}

// An Error is a recipe's own failure to give its outputs.
type Error struct {
	Recipe string
	Cause  error
}

func (e Error) Error() string { return "recipe " + e.Recipe + ": " + e.Cause.Error() }
func (e Error) Unwrap() error { return e.Cause }

// NewBroker returns a Broker with nothing cached.
func NewBroker() *Broker {
	return &Broker{issued: redact.Known{Limit: 128 << 10}, cache: map[digest]result{}, flights: map[digest]*flight{}}
}

// Issued returns the latest outputs, expired ones included. A service may have
// printed any of them, since it can ask for fresh ones and the proxy adds them.
func (b *Broker) Issued() []string { return b.issued.Values() }

// Fetch returns the current outputs of the named recipe. Its errors give the
// recipe, the status and the cause, and never a value.
func (b *Broker) Fetch(ctx context.Context, book Book, name string) (map[string]string, error) {
	c := b.newCall(book)
	if err := c.fetch(ctx, name); err != nil {
		return nil, err
	}
	return maps.Clone(c.outputs[name]), nil
}

// URL returns t as a URL, with current outputs.
func (b *Broker) URL(ctx context.Context, book Book, t Text) (string, error) {
	c := b.newCall(book)
	if err := c.fetchFor(ctx, t); err != nil {
		return "", err
	}
	return c.outputs.url(t)
}

// Headers returns texts as headers, with current outputs, all from the same fetch
// of each recipe.
func (b *Broker) Headers(ctx context.Context, book Book, texts map[string]Text) (http.Header, error) {
	c := b.newCall(book)
	for _, t := range texts {
		if err := c.fetchFor(ctx, t); err != nil {
			return nil, err
		}
	}
	return c.outputs.headers(texts)
}

func (b *Broker) cached(key digest) (result, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.cache[key]
	return r, r.fresh()
}

// share returns the result of the flight for key, starting one if need be.
func (b *Broker) share(ctx context.Context, key digest, fetch func(context.Context) (result, error)) (result, error) {
	b.mu.Lock()
	if r := b.cache[key]; r.fresh() {
		b.mu.Unlock()
		return r, nil
	}
	f := b.flights[key]
	if f == nil {
		f = b.start(key, fetch)
	}
	f.waiters++
	b.mu.Unlock()

	select {
	case <-f.done:
		return f.result, f.err
	case <-ctx.Done():
		b.leave(key, f)
		return result{}, context.Cause(ctx)
	}
}

// start is called with mu held.
func (b *Broker) start(key digest, fetch func(context.Context) (result, error)) *flight {
	ctx, cancel := context.WithCancel(context.Background())
	f := &flight{cancel: cancel, done: make(chan struct{})}
	b.flights[key] = f
	go func() {
		defer close(f.done)
		defer cancel()
		f.result, f.err = fetch(ctx)
		b.issued.Add(slices.Collect(maps.Values(f.result.outputs))...)

		b.mu.Lock()
		defer b.mu.Unlock()
		if b.flights[key] == f {
			delete(b.flights, key)
			b.cache[key] = f.result
			maps.DeleteFunc(b.cache, func(_ digest, r result) bool { return !r.fresh() })
		}
	}()
	return f
}

// leave stops waiting for a flight. The last caller to leave cancels it and waits for
// it to end, so that no command outlives an interrupted devctl.
func (b *Broker) leave(key digest, f *flight) {
	b.mu.Lock()
	f.waiters--
	last := f.waiters == 0
	if last && b.flights[key] == f {
		delete(b.flights, key)
	}
	b.mu.Unlock()
	if last {
		f.cancel()
		<-f.done
	}
}

// A brokerCall is one call to a Broker. It fetches each recipe at most once, however
// many paths lead to it.
type brokerCall struct {
	broker  *Broker
	book    Book
	digests map[string]digest
	outputs outputSet
}

func (b *Broker) newCall(book Book) *brokerCall {
	return &brokerCall{b, book, map[string]digest{}, outputSet{}}
}

// fetchFor fetches the outputs that t refers to.
func (c *brokerCall) fetchFor(ctx context.Context, t Text) error {
	for _, name := range t.Needs() {
		if err := c.fetch(ctx, name); err != nil {
			return err
		}
	}
	for _, part := range t {
		if _, ok := c.outputs[part.Recipe][part.Output]; part.Recipe != "" && !ok {
			return fmt.Errorf("recipe %s has no output %q; add it to its outputs", part.Recipe, part.Output)
		}
	}
	return nil
}

// fetch fills in a recipe's outputs. While they are cached, the recipes that it
// needs are left alone.
func (c *brokerCall) fetch(ctx context.Context, name string) error {
	if c.outputs[name] != nil {
		return nil
	}
	key, err := c.digest(name, nil)
	if err != nil {
		return err
	}
	r, ok := c.broker.cached(key)
	if !ok {
		recipe := c.book[name]
		if err := c.fetchFor(ctx, recipe.parts()); err != nil {
			return err
		}
		inputs := outputSet{}
		for _, need := range recipe.Needs() {
			inputs[need] = c.outputs[need]
		}
		r, err = c.broker.share(ctx, key, func(ctx context.Context) (result, error) { return recipe.fetch(ctx, inputs) })
		if err != nil {
			return Error{name, err}
		}
	}
	c.outputs[name] = r.outputs
	return nil
}

// digest returns the cache key of a recipe, reached by way of path.
func (c *brokerCall) digest(name string, path []string) (digest, error) {
	if key, ok := c.digests[name]; ok {
		return key, nil
	}
	recipe, ok := c.book[name]
	if !ok {
		return digest{}, fmt.Errorf("recipe %s is not defined", name)
	}
	if slices.Contains(path, name) {
		return digest{}, fmt.Errorf("recipe %s refers to itself", name)
	}
	var needs []digest
	for _, need := range recipe.Needs() {
		key, err := c.digest(need, append(path, name))
		if err != nil {
			return digest{}, err
		}
		needs = append(needs, key)
	}
	c.digests[name] = recipe.digest(needs)
	return c.digests[name], nil
}
