package fresh

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// A project has one task, which joins its sources into out/all.
type project struct {
	testing.TB
	Store
	task Task
}

func newProject(t testing.TB) *project {
	p := &project{t, Store{filepath.Join(t.TempDir(), "stamps")}, Task{
		Name: "build", Dir: t.TempDir(), Sources: []string{"**"}, Outputs: []string{"out"},
		Inputs: map[string]string{"command": "join", "env CC": "secret-gcc"},
	}}
	p.write("src/a.c", "aaa")
	p.write("src/b.c", "bbb")
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.task.Dir, name) }

func (p *project) write(name, content string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
	p.must(os.WriteFile(p.path(name), []byte(content), 0o666))
}

// disguise rewrites a file and puts its modification time back.
func (p *project) disguise(name, content string) {
	info, err := os.Stat(p.path(name))
	p.write(name, content)
	if err == nil {
		p.must(os.Chtimes(p.path(name), time.Time{}, info.ModTime()))
	}
}

func (p *project) examine() *Verdict {
	p.Helper()
	v, err := p.Examine(p.task)
	p.must(err)
	return v
}

func (p *project) expect(stale string) *Verdict {
	p.Helper()
	v := p.examine()
	if v.Stale != stale {
		p.Fatalf("stale is %q, want %q", v.Stale, stale)
	}
	return v
}

func (p *project) run(command func()) (v *Verdict, settled bool) {
	p.Helper()
	v = p.examine()
	p.must(v.Forget())
	defer v.Observe()()
	command()
	settled, err := v.Record()
	p.must(err)
	return v, settled
}

func (p *project) build() *Verdict {
	p.Helper()
	v, settled := p.run(func() { p.write("out/all", "built") })
	if !settled {
		p.Fatal(v.Unsettled)
	}
	return v
}

// warm looks until the files are old enough for their times to be trusted.
func (p *project) warm() {
	p.Helper()
	for v := p.expect(""); v.hashed; v = p.expect("") {
		p.must(v.Keep())
		time.Sleep(fineTick / 4)
	}
}

func TestReasons(t *testing.T) {
	for _, c := range []struct {
		name, stale string
		edit        func(p *project)
	}{
		{"touch", "", func(p *project) { p.must(os.Chtimes(p.path("src/a.c"), time.Time{}, time.Now().Add(time.Hour))) }},
		{"rewrite", "", func(p *project) { p.write("src/a.c", "aaa"); p.write("out/all", "built") }},
		{"same size and time", "src/a.c changed", func(p *project) { p.disguise("src/a.c", "AAA") }},
		{"add", "src/c.c was added", func(p *project) { p.write("src/c.c", "") }},
		{"rename", "src/a.c was removed (and 1 more)", func(p *project) { p.must(os.Rename(p.path("src/a.c"), p.path("src/z.c"))) }},
		{"input", "env CC changed", func(p *project) { p.task.Inputs["env CC"] = "clang" }},
		{"input gone", "env CC changed", func(p *project) { delete(p.task.Inputs, "env CC") }},
		{"output list", "the list of outputs changed", func(p *project) { p.task.Outputs = []string{"out", "more"} }},
		{"output gone", "output out/all is missing", func(p *project) { p.must(os.Remove(p.path("out/all"))) }},
		{"output edited", "output out/all was changed", func(p *project) { p.disguise("out/all", "BUILT") }},
		{"output extra", "output out/extra was added", func(p *project) { p.write("out/extra", "") }},
		{"killed", "its last run did not succeed", func(p *project) { p.must(p.examine().Forget()) }},
		{"truncated", "the record of its last run is damaged", func(p *project) { p.must(os.Truncate(p.examine().path, 100)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, warm := range []bool{false, true} {
				p := newProject(t)
				p.expect("it has not succeeded yet")
				if p.build(); warm {
					p.warm()
				}
				c.edit(p)
				p.must(p.expect(c.stale).Keep())
				p.expect(c.stale)
			}
		})
	}
}

func TestModesAndSymlinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no executable bit, and symlinks need a privilege")
	}
	p := newProject(t)
	target := filepath.Join(t.TempDir(), "target")
	p.must(os.WriteFile(target, []byte("one"), 0o666))
	p.must(os.Symlink(target, p.path("src/link")))
	p.run(func() { p.write("out/all", ""); p.must(os.Symlink("nowhere", p.path("out/link"))) })
	p.warm()
	p.must(os.Chmod(p.path("src/a.c"), 0o600))
	p.expect("")
	p.must(os.Remove(p.path("out/link")))
	p.must(os.Symlink("all", p.path("out/link")))
	p.expect("output out/link was changed")
	p.must(os.WriteFile(target, []byte("two"), 0o666))
	p.expect("src/link changed")
	p.must(os.Chmod(p.path("src/a.c"), 0o700))
	p.expect("src/a.c changed (and 1 more)")
}

func TestSourceWrittenDuringTheRun(t *testing.T) {
	p := newProject(t)
	p.build()
	p.warm()
	if _, settled := p.run(func() { p.disguise("src/a.c", "BBB"); p.disguise("src/a.c", "aaa") }); settled {
		t.Error("settled")
	}
	p.expect("src/a.c changed during its last run")
	p.build()
	p.expect("")
}

// Two writes in one tick of the file system's clock leave the same Stat.
func TestYoungFilesAreReadAgain(t *testing.T) {
	now := time.Unix(1000, 500e6)
	for age, want := range map[time.Duration]bool{
		-time.Hour: false, 0: false, 16 * time.Millisecond: false, 100 * time.Millisecond: true,
		1500 * time.Millisecond: false, 2500 * time.Millisecond: true, // whole seconds
	} {
		if got := aged(now.Add(-age).UnixNano(), now); got != want {
			t.Errorf("at age %v: %v", age, got)
		}
	}
	p := newProject(t)
	v := p.build()
	for trusted, stale := range map[bool]string{false: "src/a.c changed", true: ""} {
		v.now.Sources[0].hash, v.now.Sources[0].trusted = [32]byte{1}, trusted
		p.must(os.WriteFile(v.path, v.now.encode(), 0o600))
		p.expect(stale)
	}
}

func TestFingerprintAndResult(t *testing.T) {
	a, b := newProject(t), newProject(t)
	b.task.Outputs = []string{filepath.ToSlash(b.path("out"))}
	b.must(os.Chtimes(b.path("src/a.c"), time.Time{}, time.Unix(1e9, 0)))
	first, second := a.build(), b.build()
	if first.Fingerprint() != second.Fingerprint() || first.Result() != second.Result() || first.Result() != a.expect("").Result() {
		t.Error("equal checkouts differ")
	}
	if files := first.Outputs(); first.Sources != 2 || len(files) != 1 || files[0].Path != "out/all" {
		t.Errorf("%d sources, outputs %v", first.Sources, files)
	}
	b.write("src/a.c", "a comment")
	if v := b.build(); v.Fingerprint() == first.Fingerprint() || v.Result() != first.Result() {
		t.Error("an edit must change the fingerprint, and not the result of equal outputs")
	}
	if v, _ := b.run(func() { b.write("out/all", "other") }); v.Result() == first.Result() {
		t.Error("other outputs gave the same result")
	}
	b.task.Outputs, b.task.Sources = nil, []string{"src", "*.h"}
	if v := b.examine(); v.Result() != v.Fingerprint() || !slices.Equal(v.Unmatched, []string{"*.h"}) {
		t.Errorf("result %s, unmatched %v", v.Result(), v.Unmatched)
	}
}

func TestOutputNeverWritten(t *testing.T) {
	p := newProject(t)
	if _, err := p.examine().Record(); err == nil || !strings.Contains(err.Error(), `"out" matches no file`) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(p.Store.Dir); err == nil {
		t.Error("something was written")
	}
}

func TestStampFile(t *testing.T) {
	p := newProject(t)
	path := p.build().path
	data, err := os.ReadFile(path)
	p.must(err)
	if bytes.Contains(data, []byte("secret")) {
		t.Error("the stamp holds an input's value")
	}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{data[:i], flipped} {
			if _, err := decode(damaged); err == nil {
				t.Fatalf("damage at byte %d goes unnoticed", i)
			}
		}
	}
	data[len(stampMagic)]++
	p.must(os.WriteFile(path, data, 0o600))
	if _, err := p.Examine(p.task); err == nil || !strings.Contains(err.Error(), "newer devctl") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	seed := newProject(f).build().now.encode()
	f.Add(seed[len(stampMagic) : len(seed)-crc32.Size])
	f.Add([]byte{stampVersion, 0, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, body []byte) {
		data := append([]byte(stampMagic), body...)
		s, err := decode(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
		if err != nil {
			return
		}
		if again, err := decode(s.encode()); err != nil || !reflect.DeepEqual(s, again) {
			t.Errorf("%v came back as %v, %v", s, again, err)
		}
	})
}

// Whatever happens, a task is fresh exactly if its last run ended, and all
// files and inputs are as they were then.
func TestRandomEdits(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p, random := newProject(t), rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			state := map[string]string{"src/a.c": "aaa", "src/b.c": "bbb"}
			var stamped map[string]string
			fresh := 0
			for step := range 250 {
				name, content := pick("src/a.c", "src/b.c", "src/d/c.c", "out/all", "out/d/x"), pick("aaa", "bbb")
				build := func() { p.write("out/all", content); state["out/all"] = content }
				switch random.IntN(12) {
				case 0, 1:
					p.disguise(name, content)
					state[name] = content
				case 2:
					os.Remove(p.path(name))
					delete(state, name)
				case 3:
					if old, ok := state[name]; ok {
						p.write("new", old)
						p.must(os.Rename(p.path("new"), p.path(name)))
					}
				case 4:
					p.task.Inputs["command"], state["command"] = content, content
				case 5: // killed halfway
					p.must(p.examine().Forget())
					build()
					stamped = nil
				case 6: // edited meanwhile
					state["src/a.c"] += "+"
					p.run(func() { build(); p.write("src/a.c", state["src/a.c"]) })
					stamped = nil
				case 7:
					if step%8 == 0 && maps.Equal(state, stamped) {
						p.warm()
					}
				default:
					p.run(build)
					stamped = maps.Clone(state)
				}
				v := p.examine()
				if want := stamped != nil && maps.Equal(state, stamped); want != (v.Stale == "") {
					t.Fatalf("step %d: stale is %q with %v after a run with %v", step, v.Stale, state, stamped)
				} else if want {
					fresh++
				}
				p.must(v.Keep())
			}
			if fresh == 0 {
				t.Error("never fresh")
			}
		})
	}
}

func BenchmarkNothingToDo(b *testing.B) {
	for _, c := range []struct{ folders, each int }{{1, 1}, {100, 100}, {1, 10_000}, {1000, 100}} {
		b.Run(fmt.Sprintf("%dx%d", c.folders, c.each), func(b *testing.B) {
			p := newProject(b)
			p.task.Sources, p.task.Outputs = []string{"src/**/*.h"}, []string{"out/all"}
			if c.each == 1 {
				p.task.Sources = []string{"src/0/file0.h"}
			}
			for i := range c.folders * c.each {
				p.write(fmt.Sprintf("src/%d/file%d.h", i%c.folders, i), "")
			}
			p.build()
			p.warm()
			b.ReportAllocs()
			for b.Loop() {
				p.expect("")
			}
		})
	}
}

func TestADependencyThatIsRebuiltDuringTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(p *project)
		settled   bool
	}{
		"rewritten":      {func(p *project) { p.write("gen/lib", "another") }, false},
		"removed":        {func(p *project) { p.must(os.Remove(p.path("gen/lib"))) }, false},
		"linked to":      {func(p *project) { p.must(os.Link(p.path("gen/lib"), p.path("gen/link"))) }, true},
		"its own output": {func(p *project) { p.write("gen/shared", "another") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.task.Sources, p.task.Outputs = []string{"src"}, []string{"gen/shared"}
			p.write("gen/lib", "one")
			p.write("gen/shared", "one")
			dependency, err := p.Examine(Task{Name: "gen", Dir: p.task.Dir, Outputs: []string{"gen"}})
			p.must(err)
			v := p.examine()
			c.meanwhile(p)
			settled, err := v.Record(dependency)
			if p.must(err); settled != c.settled || (p.examine().Stale == "") != c.settled {
				t.Errorf("settled is %t (%s)", settled, v.Unsettled)
			}
		})
	}
}
