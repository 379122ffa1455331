//go:build unix

package dashboards

import (
	"testing"

	"devctl/internal/testenv"
	"devctl/internal/testenv/terminal"
)

func TestASuccessGoesStale(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks.build]
sources = ["code"]
outputs = ["program"]
command = "cp code program"
[tasks.test]
dependencies = ["build"]
sources = ["cases"]
cache = true
command = "cat program cases"
[tasks.lint]
command = "[ ! -e untidy ]"
[tasks.tidy]
dependencies = ["lint"]
[services.api]
sources = ["api.conf"]
command = "fixture idle"
[tasks.probe]
dependencies = ["api"]
command = "true"
`)
	p.Write("code", "1")
	p.Write("cases", "1")
	p.Write("api.conf", "1")
	p.OK("up")
	p.OK("run", "test", "tidy", "probe")
	ui := terminal.Start(t, p.Command("ui"))
	ui.Shows(`test +done`, `tidy +done`, `!stale`)

	p.Write("code", "22")
	ui.Shows(`build +done stale .* code changed`, `test +done stale .* build: code changed`, `!tidy +done stale`)
	p.OK("run", "build")
	ui.Shows(`!build +done stale`, `test +done stale .* build: it has run again since`)
	p.OK("run", "test")
	ui.Shows(`!stale`)
	p.OK("run", "test")
	ui.Shows(`test +done .* replayed from the cache`, `run test done .*replayed from the cache`, `!stale`)

	p.Write("api.conf", "22")
	ui.Shows(`probe +done stale`)
	p.OK("up")
	ui.Shows(`!running stale`, `probe +done stale .* api: it has changed since`)

	p.Write("untidy", "")
	p.Run("run", "lint")
	ui.Shows(`tidy +done stale .* lint: it has failed since`)

	p.OK("run", "probe")
	ui.Shows(`probe +done`, `!probe +done stale`)
	p.Write(".env", "MODE=strict\n")
	ui.Shows(`probe +done stale`, `build +skipped stale .* \.env has been saved since`)
	p.OK("run", "build")
	ui.Shows(`build +(done|skipped)`, `!build +\w+ stale`)
}
