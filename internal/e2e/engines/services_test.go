package engines

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"devctl/containers/enginetest"
	"devctl/internal/testenv"
)

func taskBootsContainer(r *rig) {
	r.config(`
[services.db]
command = "SERVE"
ports = { http = @P0@ }
container = { image = "box", ports = { http = 80 } }
hooks.pre_start = 'echo "pre_start $PORT" >> hooks'
hooks.post_start = 'fixture get http://localhost:$PORT/ >> hooks'
hooks.pre_stop = 'fixture get http://localhost:$PORT/env/PORT >> hooks'
hooks.post_stop = 'echo post_stop >> hooks'

[tasks.test]
dependencies = ["db"]
command = "fixture get ${services.db.url}/say/hello; exit 7"
`)
	r.says(7, "run test", "said")
	same(r.T, r.Read("hooks"), r.Expand("pre_start @P0@\ndb of default\n80\npost_stop\n"))
	same(r.T, r.OK("logs", "db", "--raw"), "start db\nhello\nterm db\n")
	same(r.T, r.Status().Service("db").State, "stopped")
	same(r.T, inventory(r.T, r.engine), "")
	r.says(1, "exec db -- true", "db is not running")
}

func settings(r *rig) {
	r.engine.Import(r, "server", r.engine.Root(), "ENV PATH=/bin:/app", `CMD ["fixture", "serve", "-host", "0.0.0.0"]`)
	r.Env = append(r.Env, "CALLERS=caller-only", "PASSED=on-purpose")
	r.Write(".env", "DOTENV=from-file\n")
	r.config(`
path = ["tools"]
env = { SHARED = "for-all", STORE = "${instance.data_dir}/store" }

[services.db]
ports = { http = @P0@, admin = "auto" }
env = { ASKED = "$PASSED", ODD = "a b\n'$$c'" }
health = { command = "fixture get http://127.0.0.1:$PORT/healthz", timeout_seconds = 30, interval_seconds = 0.5, unhealthy_threshold = 1 }
shutdown.signal = "HUP"
container = { image = "server", ports = { http = 8080, admin = 9090 }, user = "1234:99", workdir = "/tmp", memory = "256m" }
`)
	r.ok("up")
	status, id := r.Status(), r.containerOf("db")
	testenv.Has(r.T, r.cli("ps --format {{.Names}} --filter label=devctl.stack="+status.Instance.ID), "devctl-shop-default-", "-db")
	published := r.cli("port " + id)
	testenv.Has(r.T, published, r.Expand("8080/tcp -> 127.0.0.1:@P0@"), "9090/tcp -> 127.0.0.1:"+strconv.Itoa(status.Service("db").Ports["admin"]))
	same(r.T, strings.Count(published, "->"), 2)

	inspected := r.cli("inspect " + id)
	testenv.Has(r.T, inspected, `"PORT=8080"`, `"ADMIN_PORT=9090"`, `"SHARED=for-all"`, `"ASKED=on-purpose"`, `"DOTENV=from-file"`, `"PATH=/bin:/app"`, `"Memory": 268435456`)
	testenv.Lacks(r.T, inspected, "caller-only", "PASSED", "STORE=", "DEVCTL_ROOT", r.Dir, r.Home)
	testenv.Lacks(r.T, r.ok("env db", "PORT=8080"), "caller-only")
	same(r.T, testenv.Get(r.Port, "/env/ODD"), "a b\n'$c'")

	same(r.T, r.sh("db", "echo $(id -u):$(id -g) $PWD"), "1234:99 /tmp")
	same(r.T, r.OK("exec", "db", "--", `fixture args "$PORT" '$PORT'`), "\"8080\"\n\"$PORT\"\n")
	same(r.T, r.Project.Run("exec", "db", "--", "sh", "-c", "echo out; echo err >&2; exit 9"), testenv.Result{Code: 9, Stdout: "out\n", Stderr: "err\n"})
	testenv.Has(r.T, r.Project.Run("exec", "db", "--", "true | true").Stderr, `["sh", "-c"`)
	same(r.T, r.Project.Run("exec", "db", "--", "no-such-program").Code != 0, true)
	cat := r.Command("exec", "db", "--", "cat")
	cat.Stdin = strings.NewReader("\x00\xffpiped")
	piped, err := cat.Output()
	testenv.Must(r.T, err)
	same(r.T, string(piped), "\x00\xffpiped")

	testenv.Get(r.Port, "/sick")
	testenv.Has(r.T, r.await("db", "is unhealthy", func(s testenv.ServiceStatus) bool { return s.Health == "unhealthy" }).LastError, "503")
	testenv.Get(r.Port, "/well")
	r.await("db", "is healthy", func(s testenv.ServiceStatus) bool { return s.Health == "healthy" })

	r.ok("up", "already up")
	r.engine.Import(r, "server", r.engine.Root(), "ENV PATH=/bin:/app", "ENV BUILD=2", `CMD ["fixture", "serve", "-host", "0.0.0.0"]`)
	r.ok("why db", "its image changed")
	r.ok("up", "its image changed")
	same(r.T, testenv.Get(r.Port, "/env/BUILD"), "2")
	testenv.Eventually(r.T, "the log shows a stop by HUP, and then the start", func() bool {
		return strings.Contains(r.OK("logs", "db", "--raw"), "hup db\nstart db\n")
	})
}

func network(r *rig) {
	r.Write("billing/devctl.toml", `
[services.db]
command = "fixture serve -host 0.0.0.0"
ports = { http = "auto" }
container = { image = "box", ports = { http = 5432 } }
`)
	r.config(`
include = { billing = "billing" }

[services.api]
dependencies = ["billing:db"]
command = "SERVE"
ports = { http = @P0@ }
env = { DB = "${services.billing:db.url}" }
container.image = "box"

[services.web]
command = "fixture serve"
ports = { http = @P1@ }
env = { API = "${services.api.url}" }

[services.lost]
command = "fixture idle"
env = { WEB = "${services.web.url}" }
container = { image = "box", network = "none" }
`)
	r.says(1, "up", "${services.web.url} has no address that works from a container")
	same(r.T, r.containerOf("lost"), "")
	same(r.T, testenv.Get(r.Port+1, "/env/API"), r.Expand("http://localhost:@P0@"))
	same(r.T, r.sh("api", "echo $DB; fixture get $DB; fixture get http://api:$PORT"), "http://billing--db:5432\nbilling:db of default\napi of default")
}

func readiness(r *rig) {
	r.config(`
[services.slow]
command = "SERVE -gate /tmp/go -stubborn"
ports = { http = @P0@ }
health.interval_seconds = 0.05
startup.timeout_seconds = 120
shutdown.grace_seconds = 0.2
container.image = "box"

[services.shy]
command = "fixture serve"
ports = { http = @P1@ }
health.http = "/"
startup.timeout_seconds = 120
container.image = "box"

[services.broken]
command = ["sh", "-c", "echo no luck >&2; exit 4"]
ports = { http = @P2@ }
container.image = "box"

[services.typo]
command = "no-such-program"
ports = { http = @P3@ }
container.image = "box"

[services.unbuilt]
container = { image = "unbuilt", pull = "never" }
`)
	_, wait := r.Start("up", "slow")
	r.awaitLog("slow", "start slow")
	r.says(1, "up broken typo unbuilt", "status 4", "no luck", "no-such-program", "has no image unbuilt")

	if r.engine.Kind == "docker" { // as root, Podman has no forwarder
		same(r.T, testenv.Listening(r.Port), true)
	}
	same(r.T, r.Status().Service("slow").State, "starting")
	r.sh("slow", "touch /tmp/go")
	same(r.T, wait().Code, 0)
	same(r.T, testenv.Get(r.Port, "/"), "slow of default")

	_, wait = r.Start("up", "shy")
	testenv.Eventually(r.T, "status says what shy is doing wrong", func() bool {
		return strings.Contains(r.OK("status", "--json"), "make the program listen on 0.0.0.0")
	})
	r.ok("stop")
	same(r.T, wait().Code, 1)
	r.ok("logs slow", "killing the container after the grace")
	same(r.T, r.cli("ps --all --quiet"), "")
}

func pull(r *rig) {
	const timeout = 3 * time.Second
	outlastTimeout := sync.OnceFunc(func() { time.Sleep(timeout) })
	root := r.TempDir()
	testenv.Must(r.T, os.CopyFS(root, os.DirFS(r.engine.Root()+"/bin")))
	registry := enginetest.ServeRegistry(r, root, func(request *http.Request) {
		if strings.Contains(request.URL.Path, "/blobs/") {
			outlastTimeout()
		}
	})
	r.config(`
[services.app]
command = "/sleep 1000"
startup.timeout_seconds = ` + strconv.Itoa(int(timeout.Seconds())) + `
container.image = "` + registry.Host + `/team/app"
`)
	r.says(1, "up", "cannot pull", r.engine.Kind+" login "+registry.Host)

	r.Write("login/config.json", registry.AuthFile())
	r.Env = append(r.Env, "DOCKER_CONFIG="+filepath.Join(r.Dir, "login"), "REGISTRY_AUTH_FILE="+filepath.Join(r.Dir, "login", "config.json"))
	testenv.Lacks(r.T, r.ok("up", "pulling "+registry.Host+"/team/app"), enginetest.RegistryPassword)
	r.ok("up", "already up")
}
