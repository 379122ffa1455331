package containers

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"devctl/containers/mounts"
)

func volume(name string) mounts.Mount {
	return mounts.Mount{Kind: mounts.Volume, Source: name, Target: "/" + name}
}

func seeded(m mounts.Mount, volume, folder string) mounts.Mount {
	m.SeedVolume, m.SeedFolder = volume, folder
	return m
}

func (r *rig) volumes() string {
	r.Helper()
	names, err := r.engine.Volumes(r.ctx, r.owner)
	r.ok(err)
	return strings.Join(names, " ")
}

func volumes(r *rig) {
	shared := mounts.Mount{Kind: mounts.Shared, Source: "cache", Target: "/cache"}
	const visit = "echo x >>/data/n; echo x >>/cache/n; cat /data/n | wc -l; cat /cache/n | wc -l"
	other := r.instance("b")
	equal(r, r.run(r.spec("app", visit, volume("data"), shared)), "1\n1\n")
	equal(r, other.run(other.spec("app", visit, volume("data"), shared)), "1\n2\n")
	r.ok(r.engine.Down(r.ctx, r.owner, false))
	equal(r, r.volumes(), "data")
	equal(r, r.run(r.spec("app", visit, volume("data"), shared)), "2\n3\n")
	r.ok(r.engine.Down(r.ctx, r.owner, true))
	equal(r, r.inventory(), "")
	equal(r, other.run(other.spec("app", visit, volume("data"), shared)), "2\n4\n")

	before := r.real.CLI(r, "volume", "ls", "--quiet")
	spec := r.spec("app", "grep -c ' /anonymous ' /proc/mounts")
	spec.Image = "localhost/anonymous:test"
	r.real.Import(r, spec.Image, r.real.Root(), "ENV PATH=/bin", "VOLUME /anonymous")
	equal(r, r.run(spec), "1\n")
	equal(r, len(r.real.CLI(r, "volume", "ls", "--quiet")), len(before))
}

func binds(r *rig) {
	for _, name := range []string{"a b,c=d", "12:30"} {
		checkout := filepath.Join(r.TempDir(), name)
		m, err := mounts.Parse("./conf:/conf:ro", checkout, false)
		r.ok(err)
		spec := r.spec("app", "cat /conf/file; touch /conf/new 2>/dev/null || echo read-only", m)
		r.fails(r.prepare(spec), "conf at /conf: it does not exist")
		writeFile(r, filepath.Join(checkout, "conf", "file"), "text\n")
		equal(r, r.run(spec), "text\nread-only\n")
	}
}

// A tree as a database leaves it, in the folder that a script is in, and how to see it.
const (
	makeTree = `mkdir sub empty; echo secret >sub/file; ln sub/file twin; ln -s sub/file link; echo >.tool
		chown -h 70:71 . sub sub/file link; chmod 700 .; chmod 2750 sub; chmod 600 sub/file; chmod 4755 .tool`
	showTree = `stat -c '%n %u:%g %a' . .tool empty link sub sub/file; cat link; stat -c %h twin`
	wantTree = ". 70:71 700\n.tool 0:0 4755\nempty 0:0 755\nlink 70:71 777\nsub 70:71 2750\nsub/file 70:71 600\nsecret\n2\n"
)

func seeds(r *rig) {
	folder := r.TempDir()
	r.real.CLI(r, "volume", "create", "golden")
	r.run(r.spec("maker", "for d in /golden /own /folder; do cd $d; "+makeTree+"; done",
		mounts.Mount{Kind: mounts.Shared, Source: "golden", Target: "/golden"}, volume("own"), mounts.Mount{Kind: mounts.Bind, Source: folder, Target: "/folder"}))

	spec := r.spec("app", "for d in /a /b /c /d; do cd $d; "+showTree+"; done; echo changed >/a/link",
		seeded(volume("d"), "a", ""), seeded(volume("a"), "golden", ""), seeded(volume("b"), "own", ""), seeded(volume("c"), "", folder))
	unlinked := strings.TrimSuffix(wantTree, "2\n") + "1\n" // a folder's hard links become copies
	equal(r, r.run(spec), wantTree+wantTree+unlinked+wantTree)
	equal(r, r.inventory(), "network volume-a volume-b volume-c volume-d volume-own")

	r.ok(os.RemoveAll(folder))
	spec.Command = []string{"cat", "/a/link", "/c/link"}
	equal(r, r.run(spec), "changed\nsecret\n")
}

func concurrentPrepare(r *rig) {
	folder := r.TempDir()
	writeFile(r, filepath.Join(folder, "file"), "seed")
	a, b := seeded(volume("a"), "", folder), seeded(mounts.Mount{Kind: mounts.Shared, Source: "seeded-once", Target: "/b"}, "", folder)
	var group errgroup.Group
	var seedings atomic.Int32
	for _, list := range [][]mounts.Mount{{a, b}, {b, a}, {a}, {b}, nil} {
		group.Go(func() error {
			_, err := r.engine.Prepare(r.ctx, r.spec("app", "", list...), r.real.Env, r.state, func(string) { seedings.Add(1) })
			return err
		})
	}
	r.ok(group.Wait())
	equal(r, seedings.Load(), 2)
	equal(r, r.inventory(), "network volume-a")
	equal(r, r.run(r.spec("app", "cat /a/file /b/file", a, b)), "seedseed")
}

func brokenSeeds(r *rig) {
	folder := r.TempDir()
	writeFile(r, filepath.Join(folder, "file"), "seed")
	r.real.CLI(r, "volume", "create", "absent-not")
	r.fails(r.prepare(r.spec("app", "", seeded(volume("data"), "absent", ""))), "has a volume of that name")
	r.fails(r.prepare(r.spec("app", "", seeded(volume("data"), "", folder+"/absent"))), "does not exist")
	r.fails(r.prepare(r.spec("app", "", seeded(volume("data"), "", folder+"/file"))), "not a folder")
	r.fails(r.prepare(r.spec("app", "", seeded(volume("a"), "b", ""), seeded(volume("b"), "a", ""))), "seeded from each other")
	equal(r, r.inventory(), "network")

	// Lose the engine at each call in turn, as if devctl had been killed there.
	spec := r.spec("app", "ls /data; cat /data/file", seeded(volume("data"), "", folder))
	for calls := 0; ; calls++ {
		_, err := r.cutAfter(calls).Prepare(r.ctx, spec, r.real.Env, r.state, nil)
		if err == nil {
			break
		}
		equal(r, r.volumes(), "")
		r.ok(r.prepare(spec))
		equal(r, r.run(spec), "file\nseed")
		r.ok(r.engine.removeVolumes(r.ctx, r.owner))
	}
	equal(r, r.inventory(), "network volume-data")
}

// The engine is lost with the data half written.
func tornSeeds(r *rig) {
	folder := r.TempDir()
	writeFile(r, filepath.Join(folder, "big"), noise())
	writeFile(r, filepath.Join(folder, "last"), "seed")
	r.ok(r.prepare(r.spec("app", "", seeded(volume("origin"), "", folder))))
	a, b := seeded(volume("a"), "", folder), seeded(volume("b"), "origin", "")
	for _, m := range []mounts.Mount{a, b} {
		var lost atomic.Bool
		engine := r.through(func(request *http.Request) {
			switch {
			case lost.Load():
				panic(http.ErrAbortHandler)
			case request.Method == http.MethodPut:
				lost.Store(true)
				request.Body = io.NopCloser(io.LimitReader(request.Body, 100_000))
			case strings.HasSuffix(request.URL.Path, "/init"): // Podman copies a volume in this one call
				lost.Store(true)
			}
		})
		_, err := engine.Prepare(r.ctx, r.spec("app", "", m), r.real.Env, r.state, nil)
		r.fails(err, "cannot seed volume "+m.Source)
	}
	equal(r, r.volumes(), "origin")
	r.fails(r.prepare(r.spec("app", "", seeded(volume("c"), "a", ""))), "its own seeding has not finished")
	equal(r, r.run(r.spec("app", "cmp /a/big /origin/big; cmp /b/big /origin/big; cat /a/last /b/last", a, b, volume("origin"))), "seedseed")
	equal(r, r.inventory(), "network volume-a volume-b volume-origin")
}

func copyVolumes(r *rig) {
	other := r.instance("b")
	r.ok(r.engine.CopyVolumes(r.ctx, r.owner, other.owner, other.state, nil))
	equal(r, other.inventory(), "")

	c := r.start(r.spec("db", "cd /data; "+makeTree+"; echo up; "+idle, volume("data"), volume("data2")))
	r.sees(r.watch(c), "up")
	r.fails(r.engine.CopyVolumes(r.ctx, r.owner, other.owner, other.state, nil), "is in use")
	r.ok(r.engine.Down(r.ctx, r.owner, false))
	r.ok(r.engine.CopyVolumes(r.ctx, r.owner, other.owner, other.state, nil))
	equal(r, other.inventory(), "volume-data volume-data2")
	equal(r, other.run(other.spec("db", "cd /data; "+showTree+"; echo mine >link", volume("data"))), wantTree)

	r.fails(r.engine.CopyVolumes(r.ctx, r.owner, other.owner, other.state, nil), "already has data in volumes (data, data2)")
	equal(r, other.run(other.spec("db", "cat /data/link", volume("data"))), "mine\n")
	equal(r, r.run(r.spec("db", "cat /data/link", volume("data"))), "secret\n")
}

func brokenCopy(r *rig) {
	r.run(r.spec("db", "echo 1 >/a/file; echo 2 >/b/file", volume("a"), volume("b")))
	other := r.instance("b")
	read := other.spec("db", "cat /a/file /b/file", volume("a"), volume("b"))

	ctx, cancel := context.WithCancel(r.ctx)
	err := r.engine.CopyVolumes(ctx, r.owner, other.owner, other.state, func(text string) {
		if strings.HasPrefix(text, "copying volume b") {
			cancel()
		}
	})
	r.fails(err, "cannot copy volume b")
	equal(r, other.inventory(), "")

	// The third call that changes anything makes the first volume's helper.
	r.fails(r.cutAfter(3).CopyVolumes(r.ctx, r.owner, other.owner, other.state, nil), "cannot copy volume a")
	equal(r, other.volumes(), "")
	r.fails(other.prepare(read), "unfinished copy")
	r.fails(r.engine.CopyVolumes(r.ctx, other.owner, r.instance("c").owner, r.TempDir(), nil), "unfinished copy")
	r.ok(r.engine.CopyVolumes(r.ctx, r.owner, other.owner, other.state, nil))
	equal(r, other.run(read), "1\n2\n")
	equal(r, other.inventory(), "network volume-a volume-b")
}
