package resolve

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/sys/env"
)

// keysConfig has every table present, so that a test can change any key in it.
// The task `donor` lends values of the types that only the loader can make.
const keysConfig = `
plugins.changed = """echo '{"version": 1, "variables": {"A": "1"}}'"""
tasks.t = { command = "before", container = { build = ".", ulimits.nofile = 5 } }
tasks.donor = { command = "after", env.A = "after", params.p = "0" }
services.after = { command = "after", dependencies = ["t"] }
[services.s]
command = "before"
ports.http = 8000
container = { build = ".", ulimits.nofile = 5 }
hooks = { pre_start = "before", post_start = "before", pre_stop = "before", post_stop = "before" }
`

// A resolvedChange is an edit to a key that counts by what it resolves to.
type resolvedChange struct {
	before, after string // TOML values
	// byGraph is for a task's key that its dependencies' digests cover.
	byGraph bool
	// byResult is for a task's key that reaches a service in the task's result.
	byResult bool
}

var resolvedChanges = map[string]resolvedChange{
	"dependencies": {before: `[{ name = "donor", params.p = "1" }]`, after: `[{ name = "donor", params.p = "2" }]`, byGraph: true},
	"dir":          {before: `"a"`, after: `"b"`},
	"env":          {before: `{ A = "1" }`, after: `{ A = "2" }`},
	"env_files":    {before: `["a.env"]`, after: `["b.env"]`},
	"env_from":     {before: `[]`, after: `["changed"]`},
	"path":         {before: `["a"]`, after: `["b"]`},
	"params":       {before: `{ p = "1" }`, after: `{ p = "2" }`},
	"steps":        {before: `[{ name = "donor", params.p = "1" }]`, after: `[{ name = "donor", params.p = "2" }]`, byGraph: true},
	"matrix":       {before: `{ m = ["1"] }`, after: `{ m = ["2"] }`, byGraph: true},
	"sources":      {before: `["a.env"]`, after: `["b.env"]`, byResult: true},
	"outputs":      {before: `["a.env"]`, after: `["b.env"]`, byResult: true},
	"each":         {before: `"a.*"`, after: `"b.*"`, byResult: true},
}

// wellFormed has TOML values for the keys that resolving parses.
var wellFormed = map[string]string{
	"container.volumes": `["a:/a"]`, "container.shared_volumes": `["a:/a"]`, "container.devices": `["/dev/a"]`,
	"container.memory": `"1g"`, "container.shm_size": `"1g"`,
}

// A modelKey is a key of a task or service that is no table of further keys.
type modelKey struct {
	name   string // dotted
	fields [][]int
	counts string
}

func keysOf(t reflect.Type, outer modelKey) (keys []modelKey) {
	for _, field := range reflect.VisibleFields(t) {
		_, alone := field.Tag.Lookup("alone")
		if field.Tag.Get("key") == "" && !alone {
			continue
		}
		key := modelKey{outer.name + field.Tag.Get("key"), append(slices.Clone(outer.fields), field.Index), field.Tag.Get("counts")}
		if outer.counts == "no" {
			key.counts = "no"
		}
		table := field.Type
		for table.Kind() == reflect.Pointer || table.Kind() == reflect.Map {
			table = table.Elem()
		}
		var inner []modelKey
		if table.Kind() == reflect.Struct && key.counts != "resolved" {
			inner = keysOf(table, modelKey{key.name + ".", key.fields, key.counts})
		}
		if len(inner) == 0 {
			inner = []modelKey{key}
		}
		keys = append(keys, inner...)
	}
	return keys
}

// in finds the key's value in a node.
func (k modelKey) in(node reflect.Value) reflect.Value {
	for _, index := range k.fields {
		if node.Kind() == reflect.Map {
			node = node.MapIndex(node.MapKeys()[0])
		}
		node = reflect.Indirect(node).FieldByIndex(index)
	}
	return node
}

// change gives v another value.
func change(t *testing.T, v reflect.Value, donor *config.Task) {
	for _, lent := range []any{donor.Command, donor.Command.Script, donor.Env, *donor.Env["A"]} {
		if v.Type() == reflect.TypeOf(lent) {
			v.Set(reflect.ValueOf(lent))
			return
		}
	}
	changedElement := func() reflect.Value {
		element := reflect.New(v.Type().Elem()).Elem()
		change(t, element, donor)
		return element
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.String:
		v.SetString("changed")
	case reflect.Int, reflect.Int64:
		v.SetInt(v.Int() + 1)
	case reflect.Float64:
		v.SetFloat(v.Float() + 1)
	case reflect.Pointer:
		v.Set(changedElement().Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, changedElement()))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("changed"), changedElement())
	default:
		t.Fatalf("the test cannot change a %s", v.Type())
	}
}

// fingerprints gives, as text, each fingerprint that covers the task t or the service s.
func fingerprints(c checkout, cfg *config.Config) map[string]string {
	c.Helper()
	r := New(cfg, Inputs{Stack: c.stack}.WithAnyPorts(cfg))
	must := func(err error) {
		if err != nil {
			c.Fatal(err)
		}
	}
	service, err := r.Settings("s")
	must(err)
	after, err := r.Settings("after")
	must(err)
	part, _ := fresh.Find(after, TaskSetting("t"))
	var files []string
	if cfg.Tasks["t"].Each != "" {
		files, err = r.fileNames(Target{Name: "t"})
		must(err)
	}
	script, err := r.Task(c.Context(), Actual, Target{Name: "t"})
	must(err)
	settings, err := script.Settings()
	must(err)
	return map[string]string{
		"service":                fmt.Sprint(service),
		"task":                   fmt.Sprintf("%q %q %q %q", settings, script.Sources, script.Outputs, files),
		"service after the task": fmt.Sprint(part),
	}
}

func TestEveryKeyChangesTheFingerprintUnlessItIsTaggedNotTo(t *testing.T) {
	unused := map[string]bool{}
	for name := range resolvedChanges {
		unused[name] = true
	}
	for _, kind := range []struct {
		table   string
		node    func(*config.Config) any
		covered []string
	}{
		{"tasks.t.", func(cfg *config.Config) any { return cfg.Tasks["t"] }, []string{"task", "service after the task"}},
		{"services.s.", func(cfg *config.Config) any { return cfg.Services["s"] }, []string{"service"}},
	} {
		for _, key := range keysOf(reflect.TypeOf(kind.node(&config.Config{})).Elem(), modelKey{}) {
			delete(unused, key.name)
			t.Run(kind.table+key.name, func(t *testing.T) {
				c := newCheckout(t, map[string]string{config.FileName: keysConfig, "a.env": "A=1", "b.env": "A=2"})
				edit, listed := resolvedChanges[key.name]
				var before, after *config.Config
				switch {
				case wellFormed[key.name] != "":
					before = c.load()
					c.write("devctl.local.toml", kind.table+key.name+" = "+wellFormed[key.name])
					after = c.load()
				case key.counts != "resolved":
					before, after = c.load(), c.load()
					change(t, key.in(reflect.ValueOf(kind.node(after))), after.Tasks["donor"])
				case !listed:
					t.Fatal(`a key with counts:"resolved" needs an entry in resolvedChanges`)
				default:
					c.write("devctl.local.toml", kind.table+key.name+" = "+edit.before)
					before = c.load()
					c.write("devctl.local.toml", kind.table+key.name+" = "+edit.after)
					after = c.load()
				}
				was, now := fingerprints(c, before), fingerprints(c, after)
				for _, name := range kind.covered {
					if name == "task" && edit.byGraph || name == "service after the task" && edit.byResult {
						continue
					}
					// The values of the variables that a task requires are among its inputs.
					want := key.counts != "no" || name == "task" && key.name == "requires.env"
					if changed := was[name] != now[name]; changed != want {
						t.Errorf("with counts:%q, whether the fingerprint of the %s changes is %t", key.counts, name, changed)
					}
				}
			})
		}
	}
	if len(unused) > 0 {
		t.Errorf("resolvedChanges has keys that the model lacks: %q", config.Keys(unused))
	}
}

func TestAServiceHasOneFingerprintFromEveryTerminal(t *testing.T) {
	c := newCheckout(t, map[string]string{config.FileName: `services.s = { command = "s", env.A = "${TERM:-none}" }`})
	var seen []string
	for _, caller := range []env.List{nil, {"TERM=xterm", "OTHER=1"}} {
		settings, err := c.resolver(0, Inputs{Caller: caller}).Settings("s")
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, fmt.Sprint(settings))
	}
	if seen[0] != seen[1] {
		t.Errorf("the fingerprints differ:\n%s\n%s", seen[0], seen[1])
	}
}
