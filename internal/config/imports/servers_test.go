package imports_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/testenv"
	"devctl/slots"
	"devctl/sys/env"
)

// services sums up each service of a folder, as "name port command".
func services(t *testing.T, files ...string) string {
	t.Helper()
	cfg, err := config.Load(t.Context(), folder(t, files...), os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, name := range config.Keys(cfg.Services) {
		s := cfg.Services[name]
		if port := s.Ports["http"]; port != nil {
			name += fmt.Sprint(" ", port.Number, map[bool]string{false: " fixed"}[port.Shift])
		}
		if s.Health.Off {
			name += " unchecked"
		}
		if s.Sources != nil {
			name += " reloads"
		}
		all = append(all, name+": "+s.Command.Script.Raw)
	}
	return strings.Join(all, "; ")
}

func TestThePortIsTheEntryFilesFallback(t *testing.T) {
	for code, want := range map[string]int{
		"listen(process.env.PORT ?? '4000')":       4000,
		"Number(process.env.PORT) || 4000":         4000,
		"parseInt(process.env.PORT, 10) || 4000":   4000,
		`parseInt(process.env.PORT || "4000", 10)`: 4000,
		"parseInt(process.env.PORT, 10)":           3000,
		`listen(process.env.PORT, "127.0.0.1")`:    3000,
	} {
		got := services(t, "package.json", `{"scripts": {"start": "node server.js"}}`, "server.js", code)
		if want := fmt.Sprintf("start %d: npm run start --", want); got != want {
			t.Errorf("%s gives %s, want %s", code, got, want)
		}
	}
}

func TestTheServiceIsChosenByWhatAScriptRuns(t *testing.T) {
	for scripts, want := range map[string]string{
		`"start": "vite", "serve": "http-server build"`:               "start 5173 reloads: npm run start -- --port $PORT --strictPort",
		`"start": "node server.js", "serve": "http-server build"`:     "start 4000: npm run start --",
		`"dev": "gen && cross-env A=1 next dev -p 3005"`:              "dev 3005 reloads: npm run dev -- --port $PORT",
		`"dev": "node scripts/dev.js", "start": "next start"`:         "dev: npm run dev --",
		`"dev": "vite build --watch"`:                                 "dev: npm run dev --",
		`"dev": "astro dev --port 4400"`:                              "dev 4400 fixed reloads: npm run dev --",
		`"dev": "next dev -p ${PORT:-3100}"`:                          "dev 3100 reloads: npm run dev --",
		`"dev": "vite & node api"`:                                    "dev: npm run dev --",
		`"start": "react-scripts start"`:                              "start 3000 reloads: npm run start --",
		`"start": "PORT=3006 react-scripts start"`:                    "start 3006 fixed reloads: npm run start --",
		`"start": "node server.js", "start:dev": "nodemon server.js"`: "start-dev 4000: npm run start:dev --",
		`"build": "vite build"`:                                       "",
	} {
		if got := services(t, "package.json", `{"scripts": {`+scripts+`}}`, "server.js", "listen(process.env.PORT || 4000)"); got != want {
			t.Errorf("%s\n gives %s\n want  %s", scripts, got, want)
		}
	}
}

func TestEveryProcessHasAPortOfItsOwn(t *testing.T) {
	for procfile, want := range map[string]string{
		"api: node api.js\nweb: node web.js":      "api 5002 unchecked: node api.js; web 5001: node web.js",
		"web: PORT=3000 server -p 3000":           "web 3000: PORT=$PORT server -p $PORT",
		"web: sh -c 'rails s -p 3000'":            `web 3000: sh -c 'rails s -p '"$PORT"''`,
		"web: a\napp: rails s -b 0.0.0.0 -p 5001": "app 5001: rails s -b 0.0.0.0 -p $PORT; web 5002: a",
		"web: python manage.py runserver":         "web 8000: python manage.py runserver $PORT",
		"web: ember build --watch":                "web 5001 unchecked: ember build --watch",
		"queue: consume --port 5672":              "queue 5001 unchecked: consume --port 5672",
		"web: docker run -p 8080:80 x":            "web 5001: docker run -p 8080:80 x",
		"web: serve -p 3000 --port 4000":          "web 5001: serve -p 3000 --port 4000",
	} {
		if got := services(t, "Procfile", procfile); got != want {
			t.Errorf("%s\n gives %s\n want  %s", procfile, got, want)
		}
	}
}

func TestAToolGetsFromDotenvOnlyWhatItCannotKnow(t *testing.T) {
	dir := folder(t, "package.json", `{"scripts": {"test": "jest", "lint": "x"}}`, "compose.yaml", "services: {db: {image: x, ports: ['25432:5432']}}",
		".env", "MODE=dev\nDB_URL=postgres://localhost:25432/dev", "devctl.local.toml", "tasks.lint.command = 'y'")
	first := resolverFor(t, dir, nil)
	inputs := first.Inputs()
	inputs.Claim = func() (slots.Claim, error) {
		return slots.Claim{Slot: 1, Ports: map[string]map[string]int{"db": {"pg": 25532}}}, nil
	}
	for _, c := range []struct {
		resolver   *resolve.Resolver
		task, want string
	}{
		{first, "test", " "},
		{resolve.New(first.Config(), inputs), "test", " postgres://localhost:25532/dev"},
		{first, "lint", "dev postgres://localhost:25432/dev"},
	} {
		environment, err := c.resolver.Environment(t.Context(), resolve.Preview, resolve.Target{Name: c.task})
		testenv.Must(t, err)
		if got := environment.Pairs.Get("MODE") + " " + environment.Pairs.Get("DB_URL"); got != c.want {
			t.Errorf("%s gets %q, want %q", c.task, got, c.want)
		}
	}
}

func TestABrokenDotenvIsNamedUnlessItIsTheToolsOwn(t *testing.T) {
	program := testenv.Program(t, "make")
	resolver := resolverFor(t, folder(t, "Makefile", "include .env\ntest:", ".env", "A ?= 1",
		"devctl.local.toml", "tasks.own = {command = 'make', requires.commands = ['make']}"), env.List{"PATH=" + filepath.Dir(program)})
	testenv.Must(t, resolver.Check(resolve.Target{Name: "test"}))
	if err := resolver.Check(resolve.Target{Name: "own"}); len(config.ProblemsIn(err)) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestAProcessThatRepeatsWebsPortDoesNotListenOnIt(t *testing.T) {
	cfg := resolverFor(t, folder(t, "Procfile", "jobs: PORT=3000 work\nweb: PORT=3000 puma\nfeed: PORT=4000 node ."), nil).Config()
	jobs, web, feed := cfg.Services["jobs"], cfg.Services["web"], cfg.Services["feed"]
	if !jobs.Health.Off || jobs.Command.Script.Raw != "PORT=${services.web.port} work" || web.Ports["http"].Number != 3000 || feed.Health.Off || feed.Ports["http"].Number != 4000 {
		t.Errorf("jobs is %q, with %+v", jobs.Command.Script.Raw, jobs.Health)
	}
}
