package config

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
)

// ParseCacheURL reads the address of a team cache. Its error doesn't quote the text,
// which may hold a password.
func ParseCacheURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("must be an http:// or https:// address")
	case address.User != nil || address.RawQuery != "":
		return nil, errors.New("must have no credentials and no query; put user:password or a token in DEVCTL_CACHE_TOKEN")
	}
	return address, nil
}

// Keys gives the public keys. A config that has loaded has only sound ones.
func (c TeamCache) Keys() (keys []ed25519.PublicKey) {
	for _, text := range c.PublicKeys {
		key, _ := base64.StdEncoding.DecodeString(text)
		keys = append(keys, key)
	}
	return keys
}

func (l *loader) checkTeamCache() {
	at := Place{Scope: l.Top}.Key("cache")
	if _, err := ParseCacheURL(l.Cache.URL); err != nil && l.Cache.URL != "" {
		l.fail(at.Key("url"), fmt.Sprintf("cache.url %v", err), "")
	}
	for i, text := range l.Cache.PublicKeys {
		at := at.Key("public_keys").Index(i)
		switch key, err := base64.StdEncoding.DecodeString(text); {
		case err == nil && len(key) == ed25519.PrivateKeySize:
			l.fail(at, at.String()+" is a signing key, which must stay secret", "make a new pair with `devctl cache keygen`, and put its public key here")
		case err != nil || len(key) != ed25519.PublicKeySize:
			l.fail(at, at.String()+" is not an ed25519 public key in base64", "`devctl cache keygen` makes one")
		}
	}
}

func (l *loader) checkCachedTask(task *Task) {
	at := task.Place
	l.require(at, "sources", len(task.Sources) > 0 || task.Each != "", "has cache = true, so it needs `sources` to key the cache by")
	if len(task.Outputs) > 0 {
		return
	}
	l.require(at, "command", task.Command.Given() || task.Runs() || task.Each != "", "has cache = true, so it needs a command whose result to keep")
	if task.Once {
		l.fail(at.Key("cache"), at.String()+" has `once`, so it does something to its stack that a replay from the cache would not", "drop `cache`")
	}
}
