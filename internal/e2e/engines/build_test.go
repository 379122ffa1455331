package engines

import (
	"strings"

	"devctl/internal/testenv"
)

func build(r *rig) {
	r.Write("app/Dockerfile", `FROM box AS dev
ARG GREETING
ARG API_TOKEN
COPY . /src
ENV GREETING=$GREETING TOKEN=$API_TOKEN
HEALTHCHECK --timeout=20s CMD test -e /tmp/well
FROM dev
ENV GREETING=wrong-stage
`)
	r.Write("app/.dockerignore", "*.md\n!KEEP.md\n!absent\n")
	r.Write("app/notes.md", "one")
	r.Write("word", "one")
	r.Env = append(r.Env, "TOKEN=s3cret-value")
	r.config(`
[tasks.generate]
sources = ["word"]
outputs = ["app/made"]
command = "cp word app/made"

[services.app]
dependencies = ["generate"]
command = ["sh", "-c", "test -e /src/KEEP.md && touch /tmp/well; exec fixture serve -host 0.0.0.0"]
ports.http = @P0@
startup.timeout_seconds = 120
container.build = { context = "app", target = "dev", args = { GREETING = "hello ${instance.name}", API_TOKEN = "$TOKEN" } }

[tasks.broken]
command = "true"
container.build = { context = "app", dockerfile = "../Broken" }
`)
	testenv.Has(r.T, r.ok("run app#build"), "COPY . /src")
	_, wait := r.Start("up")
	testenv.Eventually(r.T, "the image's check fails, though the port is open", func() bool {
		return strings.Contains(r.OK("status", "--json"), "its health command exited") && testenv.Listening(r.Port)
	})
	same(r.T, r.sh("app", "touch /tmp/well; echo $GREETING $TOKEN $(ls /src) $(cat /src/made)"), "hello default s3cret-value Dockerfile made one")
	first := wait()
	same(r.T, first.Code, 0)
	testenv.Lacks(r.T, first.Stderr, "matches no file")

	r.Write("app/notes.md", "two")
	testenv.Lacks(r.T, r.ok("up", "already up"), "COPY")
	r.Write("app/KEEP.md", "")
	r.ok("why app", "KEEP.md")
	r.Write("word", "two")
	r.ok("up", "restarting: its image")
	same(r.T, r.sh("app", "cat /src/made"), "two")

	image := r.cli("inspect --format {{.Config.Image}} " + r.containerOf("app"))
	r.ok("stop")
	r.cli("rmi " + image)
	r.ok("up", "COPY")

	r.ok("down")
	r.cli("rmi " + image)

	r.says(1, "run broken", "there is no Broken")
	r.Write("Broken", "FROM box\nCOPY nothing /\n")
	failed := r.Project.Run("run", "broken")
	same(r.T, failed.Code != 0, true)
	testenv.Has(r.T, failed.Stderr, "broken#build", "nothing")
}
