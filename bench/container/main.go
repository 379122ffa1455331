// Container times `devctl up` of one container beside `podman run -d`, each from
// the command's start to the server's first answer, and prints Markdown rows:
//
//	| work | devctl | peer | ratio | target |
//
// It starts a Podman of its own, so it needs root on Linux:
//
//	go run ./bench/container [-rounds N] PATH/TO/devctl
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"devctl/bench/interrupt"
	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

const (
	target = 1.25
	image  = "localhost/fixture"
)

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 21, "how often to time each")
	flag.Parse()
	if flag.NArg() != 1 || *rounds < 1 {
		log.Fatal("usage: container [-rounds N] PATH/TO/devctl")
	}
	ctx, s := interrupt.Context(), &scope{}
	defer s.close()
	devctl, err := filepath.Abs(flag.Arg(0))
	s.must(err)

	engine, dir, port := enginetest.Start(s, "podman"), s.tempDir(), testenv.Ports(s, 1)
	s.must(testenv.Build(filepath.Join(dir, "image"), nil, testenv.Fixture))
	engine.Import(s, image, filepath.Join(dir, "image"), `CMD ["/fixture", "serve", "-host", "0.0.0.0", "-port", "8080"]`)
	config := fmt.Sprintf("[services.web]\nports.http = %d\ncontainer = { image = %q, ports.http = 8080 }\n", port, image)
	s.must(os.WriteFile(filepath.Join(dir, "devctl.toml"), []byte(config), 0o644))

	home := func(name string) []string { return []string{"DEVCTL_HOME=" + filepath.Join(dir, name)} }
	up, down := []string{devctl, "up"}, []string{devctl, "down"}
	served := contender{dir, up, down, func(int) []string { return slices.Concat(os.Environ(), engine.Env, home("home")) }}
	// A new home has no service left from the round before.
	unserved := contender{dir, up, down, func(round int) []string {
		return slices.Concat(os.Environ(), engine.Unserved(), home("home"+strconv.Itoa(round)))
	}}
	peer := contender{
		dir, []string{"podman", "run", "-d", "--name", "web", "-p", "127.0.0.1:" + strconv.Itoa(port) + ":8080", image},
		[]string{"podman", "rm", "--force", "--time", "0", "web"}, func(int) []string { return engine.Environment() },
	}
	medians := race(ctx, s, *rounds, port, peer, served, unserved)
	for i, work := range []string{"`up` of one container, to its first answer", "the same, when devctl must first start Podman's service"} {
		ours, theirs := medians[i+1], medians[0]
		fmt.Printf("| %s | %d ms | `podman run -d`, %d ms | %.2fx | %.2fx |\n", work, ours.Milliseconds(), theirs.Milliseconds(), float64(ours)/float64(theirs), target)
	}
}

// A contender is one way to start the server, and to leave nothing of it.
type contender struct {
	dir         string
	start, stop []string
	env         func(round int) []string
}

// race returns each one's median. They take turns at going first, after a round to warm up.
func race(ctx context.Context, s *scope, rounds, port int, contenders ...contender) (medians []time.Duration) {
	times := make([][]time.Duration, len(contenders))
	for round := range rounds + 1 {
		for turn := range contenders {
			s.must(context.Cause(ctx))
			i := (round + turn) % len(contenders)
			took, err := contenders[i].time(round, port)
			s.must(err)
			if round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	for _, all := range times {
		slices.Sort(all)
		medians = append(medians, all[len(all)/2])
	}
	return medians
}

// time lets the command return before it asks, as a script would.
func (c contender) time(round, port int) (took time.Duration, err error) {
	env := c.env(round)
	began := time.Now()
	err = c.run(exec.Command(c.start[0], c.start[1:]...), env)
	if err == nil {
		err = awaitAnswer(port)
	}
	return time.Since(began), errors.Join(err, c.run(interrupt.Cleanup(c.stop...), env))
}

func (c contender) run(cmd *exec.Cmd, env []string) error {
	cmd.Dir, cmd.Env = c.dir, env
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%q: %w\n%s", cmd.Args, err, output)
	}
	return nil
}

func awaitAnswer(port int) error {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: testenv.Patience}
	for deadline := time.Now().Add(testenv.Patience); ; time.Sleep(time.Millisecond) {
		response, err := client.Get("http://127.0.0.1:" + strconv.Itoa(port))
		if err == nil {
			return response.Body.Close()
		} else if time.Now().After(deadline) {
			return err
		}
	}
}
