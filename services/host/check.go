package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"devctl/containers"
	"devctl/services"
	"devctl/services/dataserver"
	"devctl/services/freeze"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/shell"
	"devctl/slots/ports"
	"devctl/sys/proc"
	"devctl/sys/redact"
)

// process is a keeper's handle, with what its health checks remember. The
// checks come one at a time.
type process struct {
	*keeper.Handle
	host    *Host
	guard   portGuard
	spawned time.Time // zero if it was ready when this supervisor took it over

	passed  bool // the last check did
	ledger  *proc.Ledger
	logged  bool // the log has shown the line that the check wants
	logRead logs.Cursor
	pattern *regexp.Regexp
	inside  *containers.Container
}

var errEnded = errors.New("its process has ended")

// Check implements services.Process.
func (p *process) Check(ctx context.Context) error {
	began := time.Now()
	err := p.check(ctx)
	if freeze.Overlaps(p.host.site.Stack, began) && err != nil {
		return services.ErrPaused
	}
	p.passed = err == nil
	return err
}

// CheckPorts implements services.Process.
func (p *process) CheckPorts() error {
	if ports.CheapToList() {
		return p.guard.check(0)
	}
	return p.guard.check(routineAge())
}

// DataServer implements services.Process. It goes by the image, by the program that
// listens on the service's ports or, if none does, by the program that is its command.
func (p *process) DataServer() string {
	if container := p.Spec().Container; container != nil {
		return container.DataServer()
	}
	if name, listens := p.guard.dataServer(); listens {
		return name
	}
	if program := p.Record().Program; program.PID != 0 {
		return dataserver.OfProcess(program.Program())
	}
	return ""
}

func (p *process) check(ctx context.Context) error {
	spec := p.Spec()
	err := p.probe(ctx, spec.Check)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		what := "its check"
		if spec.Check.External != nil {
			what = spec.Check.External.Name
		}
		err = fmt.Errorf("%s got no answer within %v (health.timeout_seconds)", what, spec.Check.Timeout)
	}
	maxAge := routineAge()
	if err == nil && !p.passed {
		maxAge = 0 // whoever answered is about to be believed
	}
	if err := cmp.Or(p.guard.check(maxAge), err); err != nil {
		return err
	}
	// Asked afterwards, so that a pass can't have come from a successor.
	record := p.Record()
	if record.Exit != nil || record.Program.Start != "" && !record.Program.Alive() {
		return errEnded
	}
	if spec.Container != nil && record.Program.Start == "" && p.containerEnded(ctx) {
		return errEnded
	}
	return nil
}

func (p *process) probe(ctx context.Context, check services.Check) error {
	spec := p.Spec()
	switch {
	case check.URL != "" && spec.Container != nil:
		return p.getFromContainer(ctx, check.URL)
	case check.URL != "":
		return get(ctx, check.URL)
	case check.Address != "":
		conn, err := ports.Dial(ctx, "tcp", check.Address)
		if err != nil {
			return fmt.Errorf("%s accepts no connection", check.Address)
		}
		return conn.Close()
	case check.Log != "":
		return p.searchLog(ctx, check.Log)
	case check.External != nil && p.host.options.Probe == nil:
		return fmt.Errorf("this process cannot ask %s", check.External.Name)
	case check.External != nil:
		return p.host.options.Probe(ctx, check.External.Data)
	case check.IsZero():
		return nil
	case check.PortWait > 0 && check.Command.IsZero() && time.Since(p.spawned) > check.PortWait:
		return nil
	case len(check.AnyPort) > 0:
		return p.probeAnyPort(ctx, check.AnyPort)
	case check.Port != "":
		return p.probePort(ctx, check.Port)
	case spec.Container != nil:
		return p.probeContainer(ctx, check)
	}
	if p.ledger == nil {
		p.ledger = p.host.ledger(checkLedger)
	}
	output := p.newTail()
	status, err := shell.Run(ctx, shell.Job{
		Name: spec.Name, Command: check.Command, Dir: spec.Dir,
		Env: append(slices.Clip(spec.Env), p.ledger.Env()), Stdout: output, Stderr: output, Started: p.ledger.Add,
	})
	return commandResult(output, status, err)
}

// searchLog reads on from where it last stopped, within this run's output.
func (p *process) searchLog(ctx context.Context, pattern string) (err error) {
	if p.logged {
		return nil
	}
	if p.pattern == nil {
		if p.pattern, err = regexp.Compile(pattern); err != nil {
			return err
		}
		p.logRead, _ = logs.ParseCursor(p.Record().LogStart)
	}
	site := p.host.site
	found := errors.New("found")
	query := logs.Query{Services: []string{site.Service}, Last: -1, After: p.logRead, OutputOnly: true}
	err = keeper.Logs(site.Stack).Read(ctx, query, func(line logs.Line) error {
		if text := strings.TrimSuffix(string(line.Text), "\r"); p.pattern.MatchString(text) || p.pattern.MatchString(ansi.Strip(text)) {
			return found
		}
		if !line.Partial { // else the rest of it may yet come
			p.logRead = line.Cursor()
		}
		return nil
	})
	p.logged = errors.Is(err, found)
	if p.logged {
		return nil
	}
	return fmt.Errorf("no line of its output matches `%s`", pattern)
}

// prober follows no redirect and uses no proxy. It takes any certificate: it
// sends nothing, and development servers sign their own.
var prober = sync.OnceValue(func() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{DisableKeepAlives: true, DialContext: ports.Dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
})

func get(ctx context.Context, target string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return errors.New("health.http is not a valid URL")
	}
	// Without its user and query, which may be secret: this ends up in state files.
	shown := (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}).String()
	response, err := prober().Do(request)
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" {
		return fmt.Errorf("nothing answers at %s", shown)
	} else if err != nil {
		return fmt.Errorf("GET %s: %w", shown, errors.Unwrap(err))
	}
	response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("GET %s gave %s", shown, response.Status)
	}
	return nil
}

// newTail returns a writer for a check's output, which is quoted if the check fails.
func (p *process) newTail() *redact.Tail {
	secrets := p.Spec().Secrets
	if more := p.host.options.Secrets; more != nil {
		secrets = slices.Concat(secrets, more())
	}
	return redact.NewTail(secrets...)
}

func commandResult(output *redact.Tail, status int, err error) error {
	const width = 200
	if err != nil || status == 0 {
		return err
	}
	if line := output.LastLine(width); line != "" {
		return fmt.Errorf("its health command exited with status %d: %s", status, line)
	}
	return fmt.Errorf("its health command exited with status %d", status)
}
