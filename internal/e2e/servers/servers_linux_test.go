package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

const redisConfig = `
[services.redis]
command = "sh redis.sh"
ports = { tcp = @P0@ }
`

// newRedis has Redis behind a wrapper script.
func newRedis(t *testing.T, settings, flags, after string) (p *testenv.Project, ask func(...string) string) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	cli := testenv.Program(t, "redis-cli")
	p = testenv.NewProject(t, redisConfig+settings)
	p.Write("redis.sh", `redis-server --port $PORT --bind 127.0.0.1 --dir "$DEVCTL_DATA_DIR" `+flags+"\n"+after)
	return p, func(words ...string) string {
		answer, _ := exec.Command(cli, append([]string{"-p", p.Expand("@P0@")}, words...)...).CombinedOutput()
		return strings.TrimSpace(string(answer))
	}
}

func stored(t *testing.T, p *testenv.Project) string {
	paths, _ := filepath.Glob(filepath.Join(p.Home, "stacks", "*", "state.json"))
	if len(paths) != 1 {
		t.Fatalf("the state files are %q", paths)
	}
	content, err := os.ReadFile(paths[0])
	testenv.Must(t, err)
	return string(content)
}

func TestRedisGetsTimeToSave(t *testing.T) {
	p, ask := newRedis(t, "", "--rdb-key-save-delay 300000", "true")
	p.OK("up")
	testenv.Has(t, p.OK("status"), p.Expand(" localhost:@P0@\n")) // not a link
	ask("set", "key", "value")
	p.OK("stop")
	testenv.Has(t, p.OK("logs"), "waiting up to 60s for Redis to save its data", "DB saved on disk")
	testenv.Has(t, stored(t, p), `"Redis"`)
	p.OK("up")
	if got := ask("get", "key"); got != "value" {
		t.Errorf("got %q", got)
	}
}

func TestACopyOfRedisHasWhatWasInMemory(t *testing.T) {
	p, ask := newRedis(t, "", "", "true")
	p.OK("up")
	ask("set", "key", "value")
	p.OK("up", "--instance", "b", "--from", "default")
	if got := p.OK("exec", "--instance", "b", "redis", "--", "redis-cli -p $PORT get key"); got != "value\n" {
		t.Errorf("the copy has %q", got)
	}

	ask("config", "set", "requirepass", "hunter2")
	copied := p.Run("up", "--instance", "c", "--from", "default")
	testenv.Has(t, copied.Stderr, "the copy may lack what redis has only in memory", "NOAUTH")
}

func TestRedisKilledInMidSaveIsReported(t *testing.T) {
	p, ask := newRedis(t, "shutdown.grace_seconds = 0.2", "--rdb-key-save-delay 600000000", "true")
	p.OK("up")
	ask("set", "key", "value")
	p.Run("stop")
	testenv.Has(t, p.OK("logs"), "after the grace of 200ms; raise shutdown.grace_seconds")
	testenv.Has(t, p.Status().Service("redis").LastError, "was killed", "shutdown.grace_seconds")
}

func TestRedisAsADaemonSavesAndStopsThoughItsKeeperWasKilled(t *testing.T) {
	p, ask := newRedis(t, "", `--daemonize yes --pidfile "$DEVCTL_DATA_DIR/pid"`, "exec fixture idle")
	for _, roles := range [][]string{{"__keeper"}, {"__supervisor", "__keeper"}} {
		p.OK("up")
		ask("set", "key", roles[0])
		for _, role := range roles {
			all := p.Processes()
			p.Kill(all[slices.IndexFunc(all, func(p testenv.Process) bool { return slices.Contains(p.Args, role) })].PID)
		}
		p.OK("down")
		if testenv.Listening(p.Port) {
			ask("shutdown", "nosave")
			t.Fatalf("without %q, it outlived down", roles)
		}
		p.OK("up")
		if got := ask("get", "key"); got != roles[0] {
			t.Errorf("without %q, it lost its data: %q", roles, got)
		}
	}
}

func newPostgreSQL(t *testing.T) *testenv.Project {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) == 0 {
		testenv.Program(t, "initdb")
	}
	p := testenv.NewProject(t, "")
	p.CopyExample("postgres-redis") // for scripts/pg
	p.Write("devctl.toml", `
[services.db]
command = 'scripts/pg postgres -h 127.0.0.1 -p "$PORT" -k ""'
ports = { pg = @P0@ }
env = { PGDATA = "${instance.data_dir}/postgres" }
health = { log = "ready to accept connections" }
hooks.pre_start = '[ -e "$PGDATA/PG_VERSION" ] || scripts/pg initdb -U dev -A trust --no-locale --no-sync'
`)
	return p
}

func TestPostgreSQLStopsCleanlyThoughAClientStays(t *testing.T) {
	t.Parallel()
	psql := testenv.Program(t, "psql")
	p := newPostgreSQL(t)
	p.OK("up")
	client := exec.Command(psql, p.Expand("postgres://dev@127.0.0.1:@P0@/postgres"), "-c", "do $$ begin raise log 'client is in'; end $$", "-c", "select pg_sleep(600)")
	testenv.Must(t, client.Start())
	defer func() { _, _ = client.Process.Kill(), client.Wait() }()
	testenv.Eventually(t, "the client is in", func() bool { return strings.Contains(p.OK("logs"), "client is in") })
	p.OK("stop")
	log := p.OK("logs")
	testenv.Has(t, log, "for PostgreSQL to save", "database system is shut down")
	testenv.Lacks(t, log, "killing")
	testenv.Has(t, stored(t, p), `"PostgreSQL"`)
}

func TestEsbuildKeepsWatching(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "esbuild")
	p := testenv.NewProject(t, `
[services.assets]
command = "esbuild in.js --outfile=out.js --watch"
health = { log = "build finished" }
`)
	p.Write("in.js", "first()")
	p.OK("up")
	p.Write("in.js", "second()")
	testenv.Eventually(t, "it rebuilds or ends", func() bool {
		return strings.Contains(p.Read("out.js"), "second") || p.Status().Service("assets").State != "running"
	})
	testenv.Has(t, p.Read("out.js"), "second")
}
