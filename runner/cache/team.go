package cache

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
)

// The variables that set up a team cache.
const (
	URLVariable        = "DEVCTL_CACHE_URL"
	TokenVariable      = "DEVCTL_CACHE_TOKEN"
	WriteVariable      = "DEVCTL_CACHE_WRITE"
	SigningKeyVariable = "DEVCTL_CACHE_SIGNING_KEY"
)

// TeamOptions say how to use a team cache.
type TeamOptions struct {
	URL        *url.URL // nil: only what has been downloaded already is used
	Token      string   // user:password for Basic, else Bearer
	Write      bool
	SigningKey string // as NewKeys gives it
	// PublicKeys, if there are any, are those whose entries are trusted.
	PublicKeys []ed25519.PublicKey
	// Warn is called once at most, with the first thing that the server does wrong.
	Warn func(string)
}

// A Team is one run's use of a server that holds entries for many machines. Nothing
// that the server does fails the run. A Team is safe for concurrent use.
type Team struct {
	TeamOptions
	server     *server
	signingKey ed25519.PrivateKey

	warning        sync.Once
	reads, writes  atomic.Bool // these end at the first fault
	missed, broken sync.Map    // the keys that it lacks, and the blobs that it has wrong
}

// NewTeam asks nothing of the server yet. The caller must call Close.
func NewTeam(options TeamOptions) *Team {
	t := &Team{TeamOptions: options, signingKey: parseSigningKey(options.SigningKey)}
	if options.URL != nil {
		t.server = newServer(options.URL, options.Token)
		t.reads.Store(true)
		t.writes.Store(options.Write)
	}
	return t
}

// Close ends its connections. It may be called on nil.
func (t *Team) Close() {
	if t != nil && t.server != nil {
		t.server.client.CloseIdleConnections()
	}
}

func (t *Team) readable() bool { return t != nil && t.reads.Load() }

// Writable reports whether entries are uploaded. It may be called on nil.
func (t *Team) Writable() bool { return t != nil && t.writes.Load() }

func (t *Team) trusts(key Hash, entry Entry) bool {
	return t == nil || trusts(t.PublicKeys, key, entry)
}

// SigningFault says why what it would upload would be of no use to readers, or is nil.
func (t *Team) SigningFault() error {
	ours := func(key ed25519.PublicKey) bool { return key.Equal(t.signingKey.Public()) }
	switch {
	case t.SigningKey != "" && t.signingKey == nil:
		return errors.New(SigningKeyVariable + " is no signing key of `devctl cache keygen`")
	case len(t.PublicKeys) == 0:
		return nil
	case t.signingKey == nil:
		return errors.New("cache.public_keys asks for signed entries, and " + SigningKeyVariable + " is not set")
	case !slices.ContainsFunc(t.PublicKeys, ours):
		return errors.New("the public key of " + SigningKeyVariable + " is not among cache.public_keys")
	}
	return nil
}

// Probe asks the server for an entry that none has, to see that it answers.
func (t *Team) Probe(ctx context.Context) error {
	_, err := t.server.entry(ctx, digestOf([]byte("devctl cache status")).Hash)
	if errors.Is(err, ErrMiss) {
		return nil
	}
	return err
}

func (t *Team) warn(format string, args ...any) {
	t.warning.Do(func() { t.Warn("the team cache at " + t.URL.Host + " " + fmt.Sprintf(format, args...)) })
}

// An unfitError says why an entry of the server's is not used, though the server works.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// downloadFailed accounts for why an entry could not be had.
func (t *Team) downloadFailed(err error) {
	damage, damaged := errors.AsType[damageError](err)
	_, unfit := errors.AsType[unfitError](err)
	switch {
	case damaged:
		t.broken.Store(damage.blob, true)
		t.endReads(err)
	case errors.Is(err, ErrMiss):
	case unfit:
		t.warn("has an entry that is not used: %v", err)
	case errors.Is(err, errNoResult): // an upload may mend it
		t.endReads(err)
	default:
		t.reads.Store(false)
		t.writes.Store(false)
		t.warn("is left out of the rest of this run: %v", err)
	}
}

func (t *Team) endReads(err error) {
	t.reads.Store(false)
	t.warn("is not read for the rest of this run: %v", err)
}

func (t *Team) uploadFailed(err error) {
	t.writes.Store(false)
	t.warn("gets no more uploads in this run: %v", err)
}
