package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"devctl/bench/interrupt"
	"devctl/slots/ports"
)

// startGateway returns its port, and the function that stops it.
func (w *workspace) startGateway() (port int, stop func()) {
	free, err := ports.Pick([]string{w.home}, func(int) bool { return false })
	check(err)
	w.run("gateway", "start", "--port", strconv.Itoa(free[0]))
	return free[0], func() {
		cmd := interrupt.Cleanup(w.devctl, "gateway", "stop")
		cmd.Env = w.environ()
		_ = cmd.Run() // failing that, it exits once its home is gone
	}
}

// request times a GET, which must succeed.
func (w *workspace) request(client *http.Client, url string) time.Duration {
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, url, nil)
	check(err)
	began := time.Now()
	response, err := client.Do(request)
	check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s: %s: %s", url, response.Status, body))
	}
	return time.Since(began)
}

func gateway(w *workspace) {
	free, err := ports.Pick([]string{w.dir + "-web", w.dir + "-proxy"}, func(int) bool { return false })
	check(err)
	service := fmt.Sprintf("name = 'bench'\n[services.web]\ncommand = [%q, 'serve']\nsources = []\nlazy = true\n", w.fixture)
	w.write("devctl.toml", service+fmt.Sprintf("ports.http = %d\n[proxy]\nport = %d\n", free[0], free[1]))
	port, stop := w.startGateway()
	defer stop()
	client := &http.Client{Transport: &http.Transport{DialContext: ports.Dial}}
	direct, proxied := fmt.Sprintf("http://127.0.0.1:%d", free[0]), fmt.Sprintf("http://web.localhost:%d", free[1])
	named := fmt.Sprintf("http://web.default.bench.localhost:%d", port)

	woken := contender{"devctl", func() time.Duration {
		w.run("up")
		defer w.run("down")
		return w.request(client, named)
	}}
	alone := contender{"the service alone", func() time.Duration { return w.startAlone(client, free[0]) }}
	times := w.medians(20, woken, alone)
	w.row("the first request for a lazy service", addedFigure(times[0], times[1]), "its own start "+duration(times[1]), "", "adds under 100 ms")

	w.run("up")
	asking := func(url string) contender {
		return contender{url, func() time.Duration { return w.request(client, url) }}
	}
	times = w.medians(5000, asking(named), asking(proxied), asking(direct))
	w.row("a request through the gateway", addedFigure(times[0], times[1]),
		fmt.Sprintf("through the proxy %s, direct %s", exactly(times[1]), exactly(times[2])), ratio(times[0], times[1]), "adds under 0.5 ms")
	w.run("down")

	w.write("devctl.toml", service+"ports.http = 'auto'\n")
	waitingStacks(w)
}

func exactly(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }

func addedFigure(total, base time.Duration) figure {
	show := duration
	if total < time.Millisecond {
		show = exactly
	}
	return figure{fmt.Sprintf("%s (adds %s)", show(total), show(total-base)), total.Seconds()}
}

// startAlone times the service from its spawn to its first answer, with no devctl.
func (w *workspace) startAlone(client *http.Client, port int) time.Duration {
	cmd := w.command(w.fixture, "serve", "-port", strconv.Itoa(port))
	began := time.Now()
	check(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	for address := fmt.Sprintf("127.0.0.1:%d", port); ; w.sleep(100 * time.Microsecond) {
		conn, err := ports.Dial(w.ctx, "tcp", address)
		if err == nil {
			conn.Close()
			w.request(client, "http://"+address)
			return time.Since(began)
		}
		if time.Since(began) > time.Minute {
			check(err)
		}
	}
}

func waitingStacks(w *workspace) {
	const stacks, period = 10, 30 * time.Second
	for i := range stacks {
		w.run("up", "--instance", fmt.Sprint("s", i))
	}
	w.sleep(2 * time.Second)
	daemons := w.daemons()
	if len(daemons) != stacks+1 {
		check(fmt.Errorf("found %d processes for %d stacks and the gateway", len(daemons), stacks))
	}
	before := processorTime(daemons)
	w.sleep(period)
	percent := 100 * (processorTime(daemons) - before).Seconds() / period.Seconds()
	total := 0
	for _, pid := range daemons {
		total += pss(pid)
	}
	w.row("ten waiting stacks and the gateway, PSS", memoryFigure(total), "", "", "100 MB")
	w.row("their processor time", figure{fmt.Sprintf("%.2f%% of a core", percent), percent}, "", "", "0.5%")
}

// daemons finds all of the workspace's, which work in its home.
func (w *workspace) daemons() (pids []int) {
	entries, err := os.ReadDir("/proc")
	check(err)
	for _, entry := range entries {
		if dir, _ := os.Readlink("/proc/" + entry.Name() + "/cwd"); dir == w.home {
			pid, _ := strconv.Atoi(entry.Name())
			pids = append(pids, pid)
		}
	}
	return pids
}
