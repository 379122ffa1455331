package slots

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"

	"devctl/sys/statefile"
)

const secretVersion = 1

// homeSecret is secret.json.
type homeSecret struct {
	Secret string `json:"secret"`
}

// Key returns 32 hex digits that are the stack's own, and that no other user can work out.
func (s Stack) Key() (string, error) {
	path := filepath.Join(s.Home, "secret.json")
	unlock, err := statefile.Lock(context.Background(), path+".lock", nil)
	if err != nil {
		return "", err
	}
	defer unlock()
	stored, err := statefile.Load[homeSecret](path, secretVersion)
	if gone(err) || errors.Is(err, statefile.ErrDamaged) || err == nil && stored.Secret == "" {
		stored.Secret = rand.Text()
		err = statefile.Save(path, secretVersion, stored)
	}
	mac := hmac.New(sha256.New, []byte(stored.Secret))
	mac.Write([]byte(s.ID))
	return hex.EncodeToString(mac.Sum(nil)[:16]), err
}
