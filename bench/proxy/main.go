// Proxy measures the latency that devctl's proxy adds to a request, and counts
// the requests that it loses while its config is reloaded.
//
//	go run ./bench/proxy PATH/TO/devctl
//
// It prints rows of a table: | work | devctl | peer | ratio | target |. It exits 1
// if a request is lost. The service behind the proxy is this program too.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"devctl/bench/interrupt"
)

const (
	warmUps = 500
	samples = 5000
	reloads = 100
	clients = 8

	revisionHeader = "X-Revision"
)

func main() {
	log.SetFlags(0)
	switch {
	case len(os.Args) != 2:
		log.Fatal("usage: proxy PATH/TO/devctl")
	case os.Args[1] == serveRole:
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(answer)))
	}
	if err := measure(interrupt.Context(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// answer tells which revision of the route a request came by, or "" if by none.
func answer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	fmt.Fprint(w, r.Header.Get(revisionHeader))
}

func measure(ctx context.Context, devctl string) (err error) {
	s, err := newStack(devctl)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.remove()) }()
	if err := s.up(ctx); err != nil {
		return err
	}
	direct, proxied, err := medians(ctx, s)
	if err != nil {
		return err
	}
	fmt.Printf("| the proxy: median request, beside a direct one | %.3f ms (adds %.3f ms) | %.3f ms | %.2fx | adds under 0.5 ms |\n",
		milliseconds(proxied), milliseconds(proxied-direct), milliseconds(direct), float64(proxied)/float64(direct))

	l := startLoad(s.proxy)
	err = reloadOften(ctx, s)
	l.stop()
	if err != nil {
		return err
	}
	fmt.Printf("| the proxy: requests lost over %d reloads, with %d clients | %d of %d |  |  | 0 |\n", reloads, clients, l.lost.Load(), l.sent.Load())
	if first := l.firstLoss.Load(); first != nil {
		return fmt.Errorf("the first request lost: %w", *first)
	}
	return nil
}

// medians asks directly and through the proxy in turn, so that both meet the same
// load on the machine.
func medians(ctx context.Context, s *stack) (direct, proxied time.Duration, err error) {
	client := newClient()
	var times [2][]time.Duration
	for round := range warmUps + samples {
		if ctx.Err() != nil {
			return 0, 0, context.Cause(ctx)
		}
		for i, url := range []string{s.service, s.proxy} {
			began := time.Now()
			if _, err := ask(client, http.MethodGet, url); err != nil {
				return 0, 0, err
			}
			if round >= warmUps {
				times[i] = append(times[i], time.Since(began))
			}
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][samples/2], times[1][samples/2], nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// reloadOften changes the route each time, and checks that the change took.
func reloadOften(ctx context.Context, s *stack) error {
	client := newClient()
	for revision := 1; revision <= reloads; revision++ {
		if err := s.configure(revision); err != nil {
			return err
		}
		if _, err := s.run(ctx, "reload"); err != nil {
			return err
		}
		if got, err := ask(client, http.MethodPost, s.proxy); err != nil {
			return err
		} else if got != strconv.Itoa(revision) {
			return fmt.Errorf("after reload %d the proxy serves revision %q", revision, got)
		}
	}
	return nil
}

// A load is clients that ask without a pause.
type load struct {
	sent, lost atomic.Int64
	firstLoss  atomic.Pointer[error]
	stopping   atomic.Bool
	asking     sync.WaitGroup
}

// startLoad sends POSTs, since client and proxy would both hide a lost GET by
// sending it again. One of the clients opens a connection for each.
func startLoad(url string) *load {
	l := &load{}
	for i := range clients {
		l.asking.Go(func() {
			for client := newClient(); !l.stopping.Load(); l.sent.Add(1) {
				if _, err := ask(client, http.MethodPost, url); err != nil {
					l.lost.Add(1)
					l.firstLoss.CompareAndSwap(nil, &err)
				}
				if i == 0 {
					client.CloseIdleConnections()
				}
			}
		})
	}
	return l
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.asking.Wait()
}

func newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}
}

func ask(client *http.Client, method, url string) (string, error) {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
