package resolve

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"devctl/internal/config"
	"devctl/slots"
)

func TestSeedsMeanWhatVolumesDo(t *testing.T) {
	const included = `
[services.db.container]
image = "db"
volumes = ["a:/a", "b:/b", "c:/c", "d:/d", "e:/e", "f:/f"]
seed = { a = "~/rows", b = "~", c = "./rows", d = "base", e = "golden", f = "f" }

[services.maker.container]
image = "maker"
volumes = ["base:/base"]
`
	root, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	if err := errors.Join(
		os.WriteFile(filepath.Join(root, config.FileName), []byte(`include.web = "web"`), 0o644),
		os.Mkdir(filepath.Join(root, "web"), 0o755),
		os.WriteFile(filepath.Join(root, "web", config.FileName), []byte(included), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(t.Context(), root, os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	resolver := New(cfg, Inputs{Stack: slots.Stack{Home: t.TempDir(), Root: root}})
	spec, err := resolver.Service(t.Context(), Preview, Target{Name: "web:db"})
	if err != nil {
		t.Fatal(err)
	}

	type seed struct{ folder, volume string }
	got := map[string]seed{}
	for _, mount := range spec.Container.Mounts {
		got[mount.Source] = seed{mount.SeedFolder, mount.SeedVolume}
	}
	want := map[string]seed{
		"web.a": {folder: filepath.Join(home, "rows")},
		"web.b": {folder: home},
		"web.c": {folder: filepath.Join(cfg.Root, "web", "rows")},
		"web.d": {volume: "web.base"},
		"web.e": {volume: "golden"},
		"web.f": {volume: "f"},
	}
	if !maps.Equal(got, want) {
		t.Errorf("the seeds are %+v, want %+v", got, want)
	}
}
