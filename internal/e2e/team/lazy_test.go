package team

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"devctl/internal/testenv"
)

const lazy = `name = "shop"
env.JOURNAL = "journal"
tasks.build = 'echo build >> journal; if [ -e broken ]; then echo "a <typo>"; exit 3; fi'
tasks.test = { command = "fixture get ${services.web.url}", dependencies = ["web"] }

[services]
db = { command = "fixture serve", ports.http = "auto", sources = [] }
mail = { command = "fixture serve", ports.http = "auto", sources = [], env.WEB = "${services.web.browser_url}", after = ["web"] }

[services.web]
command = 'if [ -e crash ]; then echo "no such module"; exit 4; fi; fixture serve -gate open'
ports.http = "auto"
sources = []
dependencies = ["db", "build"]
lazy = true
`

const web = "web.default.shop"

func upLazily(t *testing.T, local string, args ...string) *testenv.Project {
	p := testenv.NewProject(t, lazy)
	p.Write("devctl.local.toml", local)
	p.Write("open", "")
	startGateway(p)
	p.OK(append([]string{"up"}, args...)...)
	states(t, p, "web", "waiting", "db", "waiting", "mail", "running")
	return p
}

func remove(t *testing.T, p *testenv.Project, name string) {
	testenv.Must(t, os.Remove(filepath.Join(p.Dir, name)))
}

func TestRequestsShareOneStartOfALazyServiceAndStartNothingElse(t *testing.T) {
	t.Parallel()
	p := upLazily(t, "", "-e", "MODE=given")
	testenv.Has(t, at(p, "db.default.shop", "/").Body, "db is not lazy itself, and starts with web")
	testenv.Has(t, p.OK("why", "web"), "web is waiting", "the next request for it starts it")
	testenv.Has(t, p.OK("plan"), "left until a request comes")
	equal(t, "what has started", p.Read("journal"), "start mail\n")

	remove(t, p, "open")
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() { equal(t, "an early request", at(p, web, "/env/MODE").Body, "given") })
	}
	p.AwaitFile("journal", "start web")
	page := at(p, web, "/", "Accept", "text/html")
	equal(t, "a browser meanwhile", page.Status, 503)
	testenv.Has(t, page.Body, `class="starting"`, "running build")
	p.Write("open", "")
	requests.Wait()
	for _, line := range []string{"build\n", "start web\n", "start db\n"} {
		equal(t, line, strings.Count(p.Read("journal"), line), 1)
	}

	testenv.Has(t, p.OK("why", "web"), "started by a request", "kept awake by")
	// The requests are answered before the job that woke web ends, and until then it holds db.
	testenv.Eventually(t, "nothing is leased", func() bool { return !strings.Contains(p.OK("status", "--json"), `"leased_by"`) })
	p.OK("stop", "web")
	states(t, p, "web", "stopped", "db", "stopped")
	testenv.Has(t, at(p, web, "/").Body, "web is stopped")
	p.OK("up")
	states(t, p, "web", "waiting")
	testenv.Has(t, p.OK("run", "test"), "web of default")
	states(t, p, "web", "waiting", "db", "waiting")
	p.OK("up", "web")
	states(t, p, "web", "running", "db", "running")
}

func TestAFailedWakeShowsItsLogAndTheNextRequestTriesAgain(t *testing.T) {
	t.Parallel()
	p := upLazily(t, "")
	for file, shown := range map[string]string{"broken": "a <typo>", "crash": "no such module"} {
		p.Write(file, "")
		reply := at(p, web, "/")
		equal(t, file, reply.Status, 502)
		testenv.Has(t, reply.Body, "web did not start", shown)
		testenv.Has(t, at(p, web, "/", "X-Devctl-Progress", "1").Body, shown)
		states(t, p, "web", "failed")
		remove(t, p, file)
	}
	p.OK("up")
	states(t, p, "web", "waiting")
	equal(t, "once it is mended", at(p, web, "/").Body, "web of default")
}

func TestALazyServiceIdlesOnceItsLastStreamHasClosed(t *testing.T) {
	t.Parallel()
	p := upLazily(t, `services.web.idle_seconds = 0.2
services.clock = { command = "fixture serve", ports.http = "auto", sources = [], lazy = true, idle_seconds = 0.4 }`)
	waits := func(name string) {
		testenv.Eventually(t, name+" waits again", func() bool { return p.Status().Service(name).State == "waiting" })
	}
	// The service answers this only once it has the rest of the body.
	stream, err := net.Dial("tcp", p.Expand("127.0.0.1:@P8@"))
	testenv.Must(t, err)
	defer stream.Close()
	fmt.Fprintf(stream, "POST /pid HTTP/1.1\r\nHost: %s.localhost\r\nContent-Length: 2\r\n\r\n.", web)
	p.AwaitFile("journal", "start web")
	first := at(p, web, "/pid")
	p.OK("up") // it must not pin them
	at(p, "clock.default.shop", "/")
	waits("clock")
	equal(t, "the process, after longer than its limit", at(p, web, "/pid"), first)

	_, _ = io.WriteString(stream, ".")
	waits("db")
	states(t, p, "web", "waiting", "mail", "running")
	if second := at(p, web, "/pid"); second.Status != 200 || second == first {
		t.Errorf("it was %v, and then %v", first, second)
	}
}

func TestUpChecksWhatItLeavesWaitingAndAKilledSupervisorSaysThatNothingWaits(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `services.web = { command = "fixture serve", ports.http = "auto", lazy = true, requires.files = ["key"] }`)
	testenv.Has(t, fails(t, p, 1, "up"), "key")
	p.Write("key", "")
	testenv.Has(t, fails(t, p, 0, "up"), "waiting", "no request can reach web")
	testenv.Has(t, p.OK("instances"), "waiting")

	p.Kill(p.Status().Supervisor.PID)
	states(t, p, "web", "stopped")
	testenv.Has(t, p.OK("status"), "has not been waiting")
	startGateway(p)
	p.OK("up")
	equal(t, "after the next up", at(p, "web.default.project", "/").Body, "web of default")
}

func TestAForegroundUpStaysForWhatWaits(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `services.web = { command = "fixture serve", ports.http = "auto", sources = [], lazy = true }`)
	startGateway(p)
	up, ended := p.Start("up", "--foreground")
	testenv.Eventually(t, "a request is served", func() bool { return at(p, "web.default.project", "/").Status == 200 })
	testenv.Must(t, up.Kill())
	ended()
	testenv.Eventually(t, "its supervisor has gone", func() bool { return p.Status().Supervisor == nil })
	states(t, p, "web", "stopped")
}
