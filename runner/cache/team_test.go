package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A shelf is a server that keeps whatever it is given.
type shelf struct {
	url      *url.URL
	items    sync.Map
	received atomic.Int64
}

func newShelf(t *testing.T) *shelf {
	s := &shelf{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			data, _ := io.ReadAll(r.Body)
			s.items.Store(r.URL.Path, data)
			s.received.Add(int64(len(data)))
		} else if data, ok := s.items.Load(r.URL.Path); ok {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data.([]byte)))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url, _ = url.Parse(server.URL)
	return s
}

// join makes a checkout with an empty store, and returns where its warning goes.
func (s *shelf) join(t *testing.T, key string, patterns []string, l layout) (*checkout, *string) {
	c, warning := plant(t, Disk{Dir: t.TempDir()}, key, patterns, l), new(string)
	c.Team = NewTeam(TeamOptions{URL: s.url, Write: true, Warn: func(text string) { *warning = text }})
	t.Cleanup(c.Team.Close)
	return c, warning
}

func (c *checkout) upload(secrets Secrets) error {
	saved, err := c.Save(c.t.Context(), c.tree(), nil)
	must(c.t, err)
	return saved.Upload(c.t.Context(), nil, secrets)
}

func TestATreeComesBackFromPacksAndAnEditUploadsLittle(t *testing.T) {
	s, random := newShelf(t), rand.New(rand.NewPCG(1, 2))
	tree := layout{"dist/large": strings.Repeat("large", largeFile/4), "dist/empty": "", "dist/folder": "/"}
	for i := range 700 {
		tree[fmt.Sprint("dist/", i%7, "/", i)] = strings.Repeat(fmt.Sprint(random.IntN(2000)), 500)
	}
	for _, key := range []string{"before", "after"} {
		tree["dist/3/edited"] = key
		s.received.Store(0)
		source, _ := s.join(t, key, dist, tree)
		must(t, source.upload(nil))
		target, warning := s.join(t, key, dist, layout{"dist/0/0": tree["dist/0/0"], "dist/old": "old"})
		must(t, target.restore())
		if !maps.Equal(read(t, target.Dir), tree) || *warning != "" {
			t.Fatal("the tree differs", *warning)
		}
	}
	if s.received.Load() > largeFile {
		t.Errorf("one edit uploaded %d bytes", s.received.Load())
	}
}

func TestATeamsEntryKeepsToTheCheckout(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symlinks need a privilege")
	}
	outside, content := t.TempDir(), digestOf([]byte("x"))
	file := func(path string) member {
		return member{Path: exact(path), Kind: regular, Mode: 0o644, Content: content}
	}
	link := func(target string) member { return member{Path: "dist/link", Kind: symlink, Target: exact(target)} }
	for name, test := range map[string]struct {
		patterns []string
		present  layout
		members  []member
		warning  string
	}{
		"sound":          {dist, nil, []member{file("dist/a"), link("../src")}, ""},
		"no output":      {dist, nil, []member{file("src/main.go")}, "outside its `outputs`"},
		"up and out":     {dist, nil, []member{file("dist/../../a")}, "outside its `outputs`"},
		"declared above": {[]string{"../dist"}, nil, []member{file("../dist/a")}, "outside the checkout"},
		"git's":          {dist, nil, []member{file("dist/.GIT/config")}, "outside the checkout"},
		"its own link":   {dist, nil, []member{link("."), file("dist/link/a")}, "outside its `outputs`"},
		"a link here":    {dist, layout{"dist": "->" + outside}, []member{file("dist/a")}, "behind a symlink"},
		"absolute link":  {dist, nil, []member{link(outside)}, "leads out"},
		"relative link":  {dist, nil, []member{link("../..")}, "leads out"},
		"winding link":   {dist, nil, []member{link("here/../..")}, "leads out"},
		"lacking":        {dist, nil, nil, "no file for the output"},
		"too large":      {dist, nil, []member{{Path: "dist/a", Kind: regular, Content: Digest{content.Hash, maxTeamSize + 1}}}, "past the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShelf(t)
			c, warning := s.join(t, "key", test.patterns, test.present)
			data, err := json.Marshal(manifest{Version: manifestVersion, Key: c.key(binding{}), Members: test.members})
			must(t, err)
			s.items.Store("/cas/"+content.Hash.String(), []byte("x"))
			s.items.Store("/cas/"+digestOf(data).Hash.String(), data)
			s.items.Store("/ac/"+c.key(binding{}).String(), encodeResult(Entry{Manifest: digestOf(data)}, nil))
			before := read(t, filepath.Dir(c.Dir))
			if test.warning == "" {
				must(t, c.restore())
				return
			}
			c.misses()
			escaped, _ := os.ReadDir(outside)
			if !strings.Contains(*warning, test.warning) || !maps.Equal(read(t, filepath.Dir(c.Dir)), before) || len(escaped) > 0 {
				t.Errorf("warned %q, and left %q", *warning, read(t, filepath.Dir(c.Dir)))
			}
		})
	}
}

func TestASecretStaysHomeInAnySpelling(t *testing.T) {
	for _, tree := range []layout{{"dist/a": `p&ss"word`}, {"dist/a": "?p=p%26ss%22word"}, {"dist/a": strings.Repeat("x", len(copyBuffer{})-3) + `p&ss\"word`}} {
		s := newShelf(t)
		c, _ := s.join(t, "key", dist, tree)
		if err := c.upload(Secrets{`p&ss"word`: "PASSWORD"}); err == nil || !strings.Contains(err.Error(), "dist/a holds the value of PASSWORD") || s.received.Load() > 0 {
			t.Errorf("got %v, after %d bytes", err, s.received.Load())
		}
	}
}

func TestAnyAnswerIsReadSafely(t *testing.T) {
	entry := Entry{Manifest: digestOf([]byte("manifest")), Signature: []byte("signature")}
	result, random := encodeResult(entry, []Digest{digestOf([]byte("pack"))}), rand.New(rand.NewPCG(3, 4))
	if got, err := decodeResult(result); err != nil || got.Manifest != entry.Manifest || !bytes.Equal(got.Signature, entry.Signature) {
		t.Fatal(got, err)
	}
	if _, err := decodeResult(append(bytes.Clone(result), resultExitCode<<3, 1)); err == nil {
		t.Error("a failure passed")
	}
	for range 5000 {
		damaged := bytes.Clone(result[:1+random.IntN(len(result))])
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		if got, err := decodeResult(damaged); err == nil && got.Manifest.Size <= 0 {
			t.Fatalf("%x gave %v", damaged, got)
		}
	}
}

// roundTripper answers requests with no network, so that a test's clock can be fake.
type roundTripper func(*http.Request) int

func (answer roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: answer(r), Body: http.NoBody}, nil
}

func TestMissesCountInFull(t *testing.T) {
	for _, test := range []struct {
		latency time.Duration
		atOnce  int
		asked   int64 // of 100
	}{{10 * time.Millisecond, 1, 100}, {200 * time.Millisecond, 1, 8}, {400 * time.Millisecond, 1, 4}, {200 * time.Millisecond, 20, 100}} {
		synctest.Test(t, func(t *testing.T) {
			c, warning := (&shelf{url: &url.URL{Scheme: "http", Host: "127.0.0.1"}}).join(t, "key", dist, layout{"dist/a": "a"})
			var asked sync.Map
			var tasks atomic.Int64
			c.Team.server.client.Transport = roundTripper(func(r *http.Request) int {
				select {
				case <-time.After(test.latency):
				case <-r.Context().Done():
				}
				if _, again := asked.LoadOrStore(r.Context().Value(&asked), true); !again {
					tasks.Add(1)
				}
				return http.StatusNotFound
			})
			began, tree := time.Now(), c.tree()
			for i := 0; i < 100; i += test.atOnce {
				var lookups sync.WaitGroup
				for j := range test.atOnce {
					task := c.Task
					task.Fingerprint = fmt.Sprint(i + j)
					lookups.Go(func() {
						if _, err := task.Find(context.WithValue(t.Context(), &asked, i+j), tree); !errors.Is(err, ErrMiss) {
							t.Error(err)
						}
					})
				}
				lookups.Wait()
			}
			if cost := time.Since(began); cost > 2*time.Second || tasks.Load() != test.asked || (*warning == "") != (test.asked == 100) {
				t.Errorf("%v: it asked for %d tasks in %v, and warned %q", test, tasks.Load(), cost, *warning)
			}
			if test.latency < promptTime && !c.Team.Writable() {
				t.Errorf("%v: a prompt server gets no uploads", test)
			}
		})
	}
}

func TestDelayBudget(t *testing.T) {
	for name, test := range map[string]struct {
		wait      time.Duration // for each read
		bytes     int           // that it gives; 0 ends a request
		exhausted bool
	}{
		"many prompt hits": {200 * time.Millisecond, 0, false},
		"a long download":  {10 * time.Millisecond, 32 << 10, false},
		"no answer":        {time.Hour, 0, true},
		"slow answers":     {300 * time.Millisecond, 0, true},
		"a trickle":        {10 * time.Millisecond, 100, true},
		"a slow download":  {100 * time.Millisecond, 32 << 10, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, ended := time.Now(), make(chan struct{})
				p := &delayBudget{exhausted: sync.OnceFunc(func() { close(ended) })}
				for range 1000 {
					p.wait()
					select {
					case <-ended:
						p.resume()
						if cost := time.Since(began); !test.exhausted || cost > 2*time.Second {
							t.Fatal("it gave up after", cost)
						}
						return
					case <-time.After(test.wait):
					}
					p.update(-1, test.bytes)
					if test.bytes == 0 {
						p.answered()
					}
				}
				if test.exhausted {
					t.Fatal("it never gave up")
				}
			})
		})
	}
}
