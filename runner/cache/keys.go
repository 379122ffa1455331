package cache

import (
	"crypto/ed25519"
	"encoding/base64"
	"slices"
)

// NewKeys makes a key to sign entries with, and the public key that verifies them, as
// text. Their lengths differ, so neither can be taken for the other.
func NewKeys() (signing, public string) {
	publicKey, privateKey, _ := ed25519.GenerateKey(nil) // it can't fail with the system's source
	return base64.StdEncoding.EncodeToString(privateKey), base64.StdEncoding.EncodeToString(publicKey)
}

// parseSigningKey returns nil unless the text is one.
func parseSigningKey(text string) ed25519.PrivateKey {
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != ed25519.PrivateKeySize {
		return nil
	}
	return ed25519.NewKeyFromSeed(key[:ed25519.SeedSize])
}

// signed is what a signature is of. The manifest has the digest of every file.
func signed(key Hash, manifest Digest) []byte {
	return slices.Concat([]byte("devctl cache entry\x00"), key[:], manifest.Hash[:])
}

// trusts reports whether an entry is signed by one of some keys, if there are any.
func trusts(keys []ed25519.PublicKey, key Hash, entry Entry) bool {
	return len(keys) == 0 || slices.ContainsFunc(keys, func(public ed25519.PublicKey) bool {
		return ed25519.Verify(public, signed(key, entry.Manifest), entry.Signature)
	})
}
