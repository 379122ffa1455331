package servers

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

// transfers moves money between accounts for ever, and counts the moves in two tables.
const transfers = `do $$ begin loop
	update accounts set balance = balance - 1, moves = moves + 1 where id = (select floor(random() * 1000));
	update accounts set balance = balance + 1 where id = (select floor(random() * 1000));
	insert into moves default values;
	commit;
end loop; end $$`

func TestACopyOfPostgreSQLUnderWritesIsConsistent(t *testing.T) {
	t.Parallel()
	t.Run("host", func(t *testing.T) { copyUnderWrites(t, newPostgreSQL(t)) })
	enginetest.Each(t, func(t *testing.T, engine *enginetest.Engine) { copyUnderWrites(t, newPostgreSQLIn(t, engine)) })
}

// newPostgreSQLIn mounts this machine's programs and libraries in a container.
func newPostgreSQLIn(t *testing.T, engine *enginetest.Engine) *testenv.Project {
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	account, err := user.Lookup("postgres")
	if err != nil || len(programs) == 0 {
		testenv.Missing(t, "Debian's PostgreSQL")
	}
	volumes := `"data:/data:U"`
	for _, path := range []string{"/usr", "/lib", "/lib64", "/etc/passwd"} {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			volumes += `, "` + real + ":" + path + `:ro"`
		}
	}
	p := testenv.NewProject(t, `
[services.db]
command = ["sh", "-ec", """
	[ -e /data/pg ] || { initdb -U dev -A trust --no-locale --no-sync; echo host all all all trust >> /data/pg/pg_hba.conf; }
	exec postgres -h 0.0.0.0 -p $PORT -k /tmp"""]
ports = { pg = @P0@ }
env = { PGDATA = "/data/pg", PATH = "/bin:`+programs[0]+`" }
health.log = "ready to accept connections"
startup.timeout_seconds = 120
shutdown.signal = "QUIT"
container = { image = "`+engine.Image+`", user = "`+account.Uid+`", volumes = [`+volumes+`] }
`)
	p.Env = append(p.Env, engine.Env...)
	return p
}

func copyUnderWrites(t *testing.T, p *testenv.Project) {
	psql := testenv.Program(t, "psql")
	client := func(instance, sql string) *exec.Cmd {
		port := p.Status("--instance", instance).Service("db").Ports["pg"]
		return exec.Command(psql, "postgres://dev@127.0.0.1:"+strconv.Itoa(port)+"/postgres", "-Atc", sql)
	}
	ask := func(instance, sql string) string {
		answer, err := client(instance, sql).CombinedOutput()
		if err != nil {
			t.Fatalf("%s in %s: %v: %s", sql, instance, err, answer)
		}
		return strings.TrimSpace(string(answer))
	}
	const consistent = "select sum(balance) = 0 and sum(moves) = (select count(*) from moves) and sum(moves) >= 100 from accounts"
	p.OK("up")
	ask("default", "create table accounts as select generate_series(0, 999) id, 0 balance, 0 moves; create table moves (id serial primary key)")
	writer := client("default", transfers)
	testenv.Must(t, writer.Start())
	defer func() { _, _ = writer.Process.Kill(), writer.Wait() }()
	testenv.Eventually(t, "it writes", func() bool { return ask("default", consistent) == "t" })
	source := p.Status().Service("db").PID

	p.OK("up", "--instance", "b", "--from", "default")
	testenv.Has(t, p.OK("logs", "--instance", "b"), "automatic recovery in progress")
	if ask("b", consistent) != "t" {
		t.Error("the copy's accounts don't add up")
	}
	ahead := "select count(*) > 100 + " + ask("b", "select count(*) from moves") + " from moves"
	testenv.Eventually(t, "the source's writer goes on", func() bool { return ask("default", ahead) == "t" })
	if ask("default", consistent) != "t" || p.Status().Service("db").PID != source {
		t.Error("the source was harmed")
	}
}

func TestAKilledCopierThawsItsSourceAndThePauseIsNoFailure(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.api]
command = "fixture serve"
ports = { http = @P0@ }
health = { http = "/", interval_seconds = 0.05, timeout_seconds = 1, unhealthy_threshold = 1 }
hooks.pre_start = 'echo rows > "$DEVCTL_DATA_DIR/rows"'
`)
	p.OK("up")
	status := p.Status()
	frozen := func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(status.Service("api").PID) + "/stat")
		return strings.Contains(string(stat), ") T ")
	}
	// A lease holds the copier in its open of the file.
	rows, err := os.Open(filepath.Join(p.Home, "stacks", status.Instance.ID, "data", "rows"))
	testenv.Must(t, err)
	defer rows.Close()
	if _, err := unix.FcntlInt(rows.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		testenv.Missing(t, "file leases: "+err.Error())
	}
	copier, wait := p.Start("up", "--instance", "b", "--from", "default")
	testenv.Eventually(t, "the source is frozen", frozen)
	time.Sleep(1500 * time.Millisecond) // longer than a check may take

	// Its freezer is slow to thaw, which must not undo the freeze of the next copy.
	freezers := func() []testenv.Process {
		return slices.DeleteFunc(p.Processes(), func(p testenv.Process) bool { return !slices.Contains(p.Args, "__freezer") })
	}
	slow := freezers()[0].PID
	testenv.Must(t, unix.Kill(slow, unix.SIGSTOP))
	testenv.Must(t, copier.Kill())
	wait()
	copier, wait = p.Start("up", "--instance", "b", "--from", "default")
	testenv.Eventually(t, "the next freezer has started", func() bool { return len(freezers()) == 2 })
	testenv.Must(t, unix.Kill(slow, unix.SIGCONT))
	testenv.Eventually(t, "it has taken over", func() bool { return len(freezers()) == 1 && frozen() })
	testenv.Must(t, copier.Kill())
	wait()
	rows.Close()

	testenv.Eventually(t, "the source is thawed", func() bool { return !frozen() })
	if now := p.Status().Service("api"); now.PID != status.Service("api").PID || now.Health != "healthy" {
		t.Errorf("the source is %+v", now)
	}
	testenv.Lacks(t, p.OK("logs"), "unhealthy")
	testenv.Has(t, p.Run("up", "--instance", "b").String(), "unfinished copy")
	p.OK("up", "--instance", "b", "--from", "default")
}
