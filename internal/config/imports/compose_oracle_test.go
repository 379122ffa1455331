package imports_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/testenv"
	"devctl/slots"
	"devctl/sys/env"
)

// A meaning is what a container is started with, in a form that both tools' answers take.
type meaning struct {
	Image     string
	Env, Args map[string]string
	Argv      []string // the entrypoint, "--", and the command
	Mounts    []string
	Health    string
}

// theirService is a service as `docker-compose config` prints it.
type theirService struct {
	Image               string
	Environment         map[string]*string
	Entrypoint, Command []string
	Build               *struct {
		Context string
		Args    map[string]*string
	}
	Volumes []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
	Healthcheck *struct {
		Test              []string
		Interval, Timeout string
		Retries           int
		Disable           bool
	}
}

func (s theirService) meaning() meaning {
	given := func(all map[string]*string) map[string]string {
		set := map[string]string{}
		for name, value := range all {
			if value != nil {
				set[name] = *value
			}
		}
		return set
	}
	m := meaning{Image: s.Image, Env: given(s.Environment), Args: given(nil), Argv: slices.Concat(s.Entrypoint, []string{"--"}, s.Command)}
	if s.Entrypoint != nil && len(s.Entrypoint) == 0 { // the command is all that runs
		m.Argv = slices.Concat(s.Command, []string{"--"})
	}
	if s.Build != nil {
		m.Image, m.Args = s.Build.Context, given(s.Build.Args)
	}
	for _, volume := range s.Volumes {
		m.Mounts = append(m.Mounts, fmt.Sprint(volume.Target, " ", volume.Type, " ", volume.Source, " ", volume.ReadOnly))
	}
	slices.Sort(m.Mounts)
	if check := s.Healthcheck; check != nil && !check.Disable && len(check.Test) > 1 {
		argv := check.Test[1:]
		if check.Test[0] == "CMD-SHELL" {
			argv = append([]string{"/bin/sh", "-c"}, argv...)
		}
		interval, _ := time.ParseDuration(cmp.Or(check.Interval, "30s"))
		timeout, _ := time.ParseDuration(cmp.Or(check.Timeout, "30s"))
		m.Health = fmt.Sprintf("%q %v %v %d", argv, interval, timeout, cmp.Or(check.Retries, 3))
	}
	return m
}

func theirMeanings(t *testing.T, dir string, caller env.List) map[string]meaning {
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "docker-compose"), "config", "--format", "json")
	var complaints strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, caller, &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker-compose: %v\n%s", err, complaints.String())
	}
	var project struct{ Services map[string]theirService }
	// It prints a Compose file, in which a dollar sign is doubled.
	testenv.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(string(output), "$$", "$")), &project))
	all := map[string]meaning{}
	for name, service := range project.Services {
		all[name] = service.meaning()
	}
	return all
}

func resolverFor(t *testing.T, dir string, caller env.List) *resolve.Resolver {
	t.Helper()
	cfg, err := config.Load(t.Context(), dir, caller)
	testenv.Must(t, err)
	stack := slots.Stack{Root: dir, Home: t.TempDir(), Instance: "default"}
	return resolve.New(cfg, resolve.Inputs{Stack: stack, Caller: caller, Profile: cfg.DefaultProfile}.WithAnyPorts(cfg))
}

// ourMeanings covers the services that a bare `up` starts.
func ourMeanings(t *testing.T, dir string, caller env.List) map[string]meaning {
	resolver, all := resolverFor(t, dir, caller), map[string]meaning{}
	for name, service := range resolver.Config().Services {
		if !resolver.InProfile(name) {
			continue
		}
		testenv.Must(t, resolver.Check(resolve.Target{Name: name}))
		spec, err := resolver.Service(t.Context(), resolve.Preview, resolve.Target{Name: name})
		testenv.Must(t, err)
		container := spec.Container
		m := meaning{
			Image: container.Image, Env: maps.Collect(env.List(container.Env).All()), Args: map[string]string{},
			Argv: slices.Concat(container.Entrypoint, []string{"--"}, container.Command),
		}
		if declared := service.Container.Build; declared != nil {
			_, build, err := resolver.BuildTask(t.Context(), resolve.Preview, resolve.Target{Name: declared.Task})
			testenv.Must(t, err)
			m.Image, m.Args = build.Context, build.Args
		}
		for _, mount := range container.Mounts {
			kind := "volume"
			if mount.Kind == mounts.Bind {
				kind = "bind"
			} else if strings.HasPrefix(mount.Source, name+"-") { // anonymous
				mount.Source = ""
			}
			m.Mounts = append(m.Mounts, fmt.Sprint(mount.Target, " ", kind, " ", mount.Source, " ", mount.ReadOnly))
		}
		slices.Sort(m.Mounts)
		if check := spec.Check; !check.Command.IsZero() {
			m.Health = fmt.Sprintf("%q %v %v %d", check.Command.Argv, check.Interval, check.Timeout, check.UnhealthyAfter)
		}
		all[name] = m
	}
	return all
}

// compare checks a folder, given as name, text, name, text. Its file "shell" has the caller's variables.
func compare(t *testing.T, pairs []string) {
	dir, err := filepath.EvalSymlinks(folder(t, pairs...))
	testenv.Must(t, err)
	caller := env.List{"HOME=" + os.Getenv("HOME"), "PWD=" + dir, "DOCKER_CONFIG=" + t.TempDir()}
	if i := slices.Index(pairs, "shell"); i >= 0 {
		caller = append(caller, strings.Split(strings.TrimSuffix(pairs[i+1], "\n"), "\n")...)
	}
	theirs, ours := theirMeanings(t, dir, caller), ourMeanings(t, dir, caller)
	if len(theirs) == 0 || !slices.Equal(config.Keys(theirs), config.Keys(ours)) {
		t.Fatalf("Compose has the services %q, and devctl %q", config.Keys(theirs), config.Keys(ours))
	}
	for name, want := range theirs {
		for field, wanted := range reflect.ValueOf(want).Fields() {
			if got := reflect.ValueOf(ours[name]).FieldByIndex(field.Index); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", wanted) {
				t.Errorf("%s of %s:\n devctl: %q\nCompose: %q", field.Name, name, got, wanted)
			}
		}
	}
	if t.Failed() {
		t.Log(strings.Join(pairs, "\n"))
	}
}

func TestFilesMeanWhatTheyDoToCompose(t *testing.T) {
	paths, _ := filepath.Glob("testdata/compose/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			testenv.Must(t, err)
			var pairs []string
			for _, file := range archive.Files {
				pairs = append(pairs, file.Name, string(file.Data))
			}
			compare(t, pairs)
		})
	}
}
