package resolve

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestWhatAServiceMayRead(t *testing.T) {
	c := newCheckout(t, map[string]string{
		"devctl.toml": `[services]
narrowed = { sources = ["app/*.py"], container = { image = "app", volumes = ["./app:/app", "./app.conf:/etc/app.conf"] } }
db.container = { image = "postgres", volumes = ["./init:/init", "./data:/data"] }
far = { dir = "../elsewhere", command = "serve" }
`,
		".gitignore": "data\n", "app/a.py": "", "app/notes": "", "app.conf": "", "init/users.csv": "", "data/table": "",
	})
	testenv.Must(t, exec.Command(testenv.Program(t, "git"), "init", "-q", c.stack.Root).Run())
	r := c.resolver(0, Inputs{})
	for service, want := range map[string]string{"narrowed": "app.conf app/a.py", "db": "init/users.csv"} {
		selection, err := r.MayRead(Target{Name: service})
		testenv.Must(t, err)
		entries, err := selection.Scan(selection.Root)
		testenv.Must(t, err)
		var files []string
		for _, entry := range entries {
			files = append(files, entry.Path)
		}
		if got := strings.Join(slices.Sorted(slices.Values(files)), " "); got != want {
			t.Errorf("%s may read %q, want %q", service, got, want)
		}
	}
	if _, err := r.MayRead(Target{Name: "far"}); err == nil || r.Footprint(Target{Name: "far"}).Unknown == "" {
		t.Error("code outside any checkout is taken to be known")
	}
}
