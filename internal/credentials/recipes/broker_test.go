package recipes

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// counting returns the URL of a server that answers 1, 2, 3...
func counting(t *testing.T) Text {
	var count atomic.Int32
	return Text{serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, count.Add(1)) })}
}

func wantHeader(t *testing.T, b *Broker, book Book, text Text, want string) {
	t.Helper()
	if got, err := b.Headers(t.Context(), book, map[string]Text{"X": text}); err != nil || got.Get("X") != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestLifetimes(t *testing.T) {
	asked := time.Unix(1000, 0)
	jwt := func(claims string) string { return "h." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".s" }
	for _, c := range []struct {
		cache Cache
		body  string
		want  time.Duration
	}{
		{Cache{}, `{"e":3600}`, 0},
		{Cache{For: time.Minute}, "", time.Minute},
		{Cache{ExpiresIn: "e"}, `{"e":3600}`, 3570 * time.Second},
		{Cache{ExpiresIn: "e"}, `{"e":"10"}`, 8 * time.Second},
		{Cache{ExpiresIn: "e"}, `{"e":-1}`, 0},
		{Cache{ExpiresIn: "e"}, `{"e":1e300}`, maxLifetime - maxMargin},
		{Cache{ExpiresIn: "e", For: time.Minute}, `{"e":3600}`, time.Minute},
		{Cache{JWT: "body"}, jwt(`{"exp":1600}`), 570 * time.Second},
		{Cache{JWT: "body"}, jwt(`{"exp":999}`), 0},
	} {
		if got, err := (Recipe{Cache: c.cache}).read(c.body, asked); err != nil || got.keep != c.want {
			t.Errorf("%+v of %s: kept for %v, %v; want %v", c.cache, c.body, got.keep, err, c.want)
		}
	}
}

func TestCacheKeyIsContent(t *testing.T) {
	b, body := NewBroker(), Text{ref("outer", "body")}
	inner := Recipe{URL: counting(t)}
	outer := Recipe{URL: append(counting(t), lit("?"), ref("inner", "body")), Cache: Cache{For: time.Hour}}
	wantHeader(t, b, Book{"inner": inner, "outer": outer}, body, "1")

	outer.Env = []string{"TERM=other"}
	wantHeader(t, b, Book{"inner": inner, "outer": outer}, body, "1")
	wantHeader(t, b, Book{"inner": inner}, Text{ref("inner", "body")}, "2") // not fetched for the cached outer

	outer.Method = "PUT"
	wantHeader(t, b, Book{"inner": inner, "outer": outer}, body, "2")
	inner.Method = "PUT"
	wantHeader(t, b, Book{"inner": inner, "outer": outer}, body, "3")
}

func TestOneUseFetchesOnce(t *testing.T) {
	b, book, body := NewBroker(), Book{"r": {URL: counting(t)}}, ref("r", "body")
	wantHeader(t, b, book, Text{body, lit("="), body}, "1=1")
	got, err := b.Headers(t.Context(), book, map[string]Text{"a": {body}, "b": {body}})
	if err != nil || got.Get("A") != "2" || got.Get("B") != "2" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := b.URL(t.Context(), book, Text{ref("r", "typo")}); err == nil || !strings.Contains(err.Error(), `no output "typo"`) {
		t.Errorf("got %v", err)
	}
}

func TestSharingExpiryAndCancelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBroker()
		var started, running atomic.Int32
		var failure error
		get := func(ctx context.Context) error {
			_, err := b.share(ctx, digest{}, func(ctx context.Context) (result, error) {
				started.Add(1)
				running.Add(1)
				defer running.Add(-1)
				select {
				case <-ctx.Done():
					return result{}, ctx.Err()
				case <-time.After(time.Second):
				}
				if failure != nil {
					return result{}, failure
				}
				return result{asked: time.Now(), keep: time.Minute}, nil
			})
			return err
		}
		check := func(step string, err, want error, requests int32) {
			t.Helper()
			if !errors.Is(err, want) || started.Load() != requests {
				t.Errorf("%s: got %v after %d requests, want %v after %d", step, err, started.Load(), want, requests)
			}
		}
		impatient := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			return get(ctx)
		}

		var callers sync.WaitGroup
		callers.Go(func() { check("first caller", impatient(), context.DeadlineExceeded, 1) })
		synctest.Wait()
		for range 10 {
			callers.Go(func() { check("other callers", get(t.Context()), nil, 1) })
		}
		callers.Wait()
		time.Sleep(time.Minute - time.Nanosecond)
		check("just before expiry", get(t.Context()), nil, 1)

		time.Sleep(time.Nanosecond)
		check("only caller", impatient(), context.DeadlineExceeded, 2)
		if running.Load() != 0 {
			t.Error("the fetch outlived its last caller")
		}
		failure = errors.New("down")
		check("failure", get(t.Context()), failure, 3)
		failure = nil
		check("after a failure", get(t.Context()), nil, 4)
	})
}

func TestTokenHandler(t *testing.T) {
	book := Book{"web:auth": {URL: counting(t)}, "inner": {URL: counting(t)}, "down": {URL: replying(t, 503, secret)}}
	mine := &Grant{Secret: NewSecret(), Recipes: []string{"web:auth", "down"}, Book: book}
	other := &Grant{Secret: NewSecret(), Recipes: []string{"inner"}, Book: book}
	handler := TokenHandler(NewBroker(), func() []*Grant { return []*Grant{nil, {Recipes: mine.Recipes, Book: book}, other, mine} })
	for _, c := range []struct {
		method, path, secret string
		status               int
		want                 string
	}{
		{"GET", "/web:auth", mine.Secret, 200, `{"body":"1"}`},
		{"GET", "/web:auth", mine.Secret, 200, `{"body":"2"}`},
		{"GET", "/web:auth", "", 401, "DEVCTL_TOKEN_SECRET"},
		{"GET", "/web:auth", "wrong", 401, "DEVCTL_TOKEN_SECRET"},
		{"GET", "/web:auth", other.Secret, 403, "it may ask for: inner"},
		{"GET", "/inner", mine.Secret, 403, "it may ask for: web:auth, down"},
		{"POST", "/web:auth", mine.Secret, 405, "use GET"},
		{"GET", "/down", mine.Secret, 502, "503 Service Unavailable"},
	} {
		request, reply := httptest.NewRequest(c.method, c.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+c.secret)
		handler.ServeHTTP(reply, request)
		if reply.Code != c.status || !strings.Contains(reply.Body.String(), c.want) || reply.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%+v: got %d %s %v", c, reply.Code, reply.Body, reply.Header())
		}
	}
}
