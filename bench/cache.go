package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"
)

// teamCache restores 10,000 files, 200 MB in all, to an empty checkout and home.
func teamCache(w *workspace) {
	const files, size = 10_000, 20_000
	served := filepath.Join(w.dir, "served")
	server := httptest.NewServer(folderServer(served))
	defer server.Close()
	w.write("in", "")
	w.write("devctl.toml", fmt.Sprintf(`
cache.url = %q

[tasks.build]
sources = ["in"]
outputs = ["dist"]
cache = true
command = "mv made dist"
`, server.URL))
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, size)
	for i := range files {
		_, _ = random.Read(content) // it never fails
		w.write(fmt.Sprintf("made/%d/%d", i/100, i), string(content))
	}
	w.timed("env", "DEVCTL_CACHE_WRITE=1", w.devctl, "run", "build")
	w.timed("tar", "cf", filepath.Join(served, "dist.tar"), "dist")

	empty := func() {
		check(os.RemoveAll(filepath.Join(w.dir, "dist")))
		check(os.RemoveAll(w.home))
	}
	devctl := contender{"devctl", func() time.Duration {
		empty()
		return w.run("run", "build") // the command would fail, so this is a hit
	}}
	tar := installed(contender{"`curl \\| tar x`", func() time.Duration {
		empty()
		return w.timed("sh", "-c", `curl -fsS --noproxy '*' "$0" | tar x`, server.URL+"/dist.tar")
	}}, "curl")
	w.compare("restoring 10,000 files, 200 MB, from a team cache", "2x", 5, devctl, tar)
	empty()
	w.row("its memory", memoryFigure(w.peak("run", "build")), "", "", "bounded")
}

// folderServer keeps what is put, as nginx does with WebDAV.
func folderServer(dir string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		path := filepath.Join(dir, filepath.Clean("/"+r.URL.Path))
		if r.Method != http.MethodPut {
			http.ServeFile(w, r, path)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil || os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, body, 0o644) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
}
