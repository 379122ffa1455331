package recipes

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxMargin   = 30 * time.Second
	maxLifetime = 365 * 24 * time.Hour
)

// A result is what one fetch gave.
type result struct {
	outputs map[string]string
	asked   time.Time
	keep    time.Duration // counted from asked
}

// fresh checks both clocks: the monotonic one stops while a laptop sleeps, and the
// wall clock may be set back.
func (r result) fresh() bool {
	now := time.Now()
	return now.Sub(r.asked) < r.keep && now.Round(0).Sub(r.asked) < r.keep
}

// read takes the recipe's outputs and their lifetime from a body.
func (r Recipe) read(body string, asked time.Time) (result, error) {
	outputs := map[string]string{"body": body}
	for _, name := range slices.Sorted(maps.Keys(r.Outputs)) {
		value, err := lookup(body, r.Outputs[name])
		if err != nil {
			return result{}, fmt.Errorf("output %s: %w", name, err)
		}
		outputs[name] = value
	}

	var limits []time.Duration
	if r.Cache.For > 0 {
		limits = append(limits, r.Cache.For)
	}
	if path := r.Cache.ExpiresIn; path != "" {
		seconds, err := lookupNumber(body, path)
		if err != nil {
			return result{}, fmt.Errorf("cache.expires_in: %w", err)
		}
		limits = append(limits, withSafetyMargin(seconds))
	}
	if name := r.Cache.JWT; name != "" {
		expiry, err := jwtExpiry(outputs[name])
		if err != nil {
			return result{}, fmt.Errorf("cache.jwt: output %s is not a JWT with an exp claim", name)
		}
		limits = append(limits, withSafetyMargin(expiry-float64(asked.UnixMilli())/1000))
	}
	if len(limits) == 0 {
		return result{outputs: outputs}, nil
	}
	return result{outputs, asked, slices.Min(limits)}, nil
}

// withSafetyMargin shortens a lifetime, so that whoever gets a token has time to use it.
func withSafetyMargin(seconds float64) time.Duration {
	lifetime := time.Duration(min(max(seconds, 0), maxLifetime.Seconds()) * float64(time.Second))
	return lifetime - min(lifetime/5, maxMargin)
}

// jwtExpiry returns a token's exp claim, in Unix seconds.
func jwtExpiry(token string) (float64, error) {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	if err != nil {
		return 0, err
	}
	return lookupNumber(string(claims), "exp")
}

// lookupNumber also takes a number in quotes, as some providers send it.
func lookupNumber(document, path string) (float64, error) {
	text, err := lookup(document, path)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) {
		return 0, fmt.Errorf("the reply's %q is not a number", path)
	}
	return number, nil
}

// lookup returns the value at a dotted path: a string's content, and anything
// else as the document spells it, so that a long number keeps its digits.
func lookup(document, path string) (string, error) {
	var value json.RawMessage
	if json.Unmarshal([]byte(document), &value) != nil {
		return "", errors.New("the reply is not JSON")
	}
	for key := range strings.SplitSeq(path, ".") {
		value = child(value, key)
		if value == nil || string(value) == "null" {
			return "", fmt.Errorf("the reply has no %q", path)
		}
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value), nil
	}
	return text, nil
}

// child returns an object's member or an array's element, or nil.
func child(parent json.RawMessage, key string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(parent, &object) == nil {
		return object[key]
	}
	var array []json.RawMessage
	if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(parent, &array) == nil && 0 <= i && i < len(array) {
		return array[i]
	}
	return nil
}
