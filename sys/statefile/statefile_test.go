package statefile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() { check(t, RemoveAll(dir)) })
	return dir
}

func TestReadersSeeWholeFiles(t *testing.T) {
	path := filepath.Join(tempDir(t), "new", "file")
	content := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 9999) }
	check(t, Write(path, content(0)))
	var group sync.WaitGroup
	for i := range 3 {
		group.Go(func() {
			for range 50 {
				err := Write(path, content(i))
				if data, readErr := Read(path); err != nil || len(data) == 0 || !bytes.Equal(data, content(int(data[0]))) {
					t.Errorf("write: %v; read %d bytes: %v", err, len(data), readErr)
				}
			}
		})
	}
	group.Wait()
	for path, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(path)
		check(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	dir := tempDir(t)
	check(t, Write(filepath.Join(dir, "folder", "file"), nil))
	err := Write(filepath.Join(dir, "folder"), []byte("x"))
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and %v", err, entries)
	}
}

func TestVersions(t *testing.T) {
	type state struct{ N int }
	path := filepath.Join(tempDir(t), "state.json")
	if _, err := Load[state](path, 2); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file gave %v", err)
	}
	check(t, Save(path, 2, state{7}))
	if got, err := Load[state](path, 2); got.N != 7 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	check(t, Save(path, 2, struct{}{}))
	_, err := Load[state](path, 2)
	check(t, err)
	for text, want := range map[string]error{
		``: ErrDamaged, `null`: ErrDamaged, `{"N":1}`: ErrDamaged, `{"version":2,"N":1`: ErrDamaged,
		`{"version":2,"N":"x"}`: ErrDamaged, `{"version":3,"N":"x"}`: ErrNewer, `{"N":1, "version": 21}`: ErrNewer,
		`{"version":21,"N":1}`: ErrNewer, `{"version":1}`: nil,
	} {
		check(t, Write(path, []byte(text)))
		if got, err := Load[state](path, 2); !errors.Is(err, want) || got.N != 0 {
			t.Errorf("%s gave %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestName(t *testing.T) {
	for _, name := range []string{"api", "my-db_2", "api.v2", "console"} {
		if got := Name(name); got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
	safe, seen := regexp.MustCompile(`^[a-z0-9_-]{0,64}\+[0-9a-f]{16}$`), map[string]bool{}
	long := strings.Repeat("x", 300)
	for _, name := range []string{"", ".", "..", "a.", "Api", "API", "a:b", "a/b", `a\b`, "a#b", "a[x=1]", "é", "con", "nul.txt", "com1", long, long + "y", Name("Api")} {
		got := Name(name)
		if !safe.MatchString(got) || seen[got] {
			t.Errorf("%q became %q", name, got)
		}
		seen[got] = true
	}
}

// await starts to wait for a lock that is taken.
func await(ctx context.Context, t *testing.T, path string) (result func() (unlock func(), err error)) {
	var unlock func()
	waiting, done := make(chan bool), make(chan error)
	go func() {
		var err error
		unlock, err = Lock(ctx, path, func() { close(waiting) })
		done <- err
	}()
	select {
	case <-waiting:
	case err := <-done:
		t.Fatalf("Lock didn't wait, and returned %v", err)
	}
	return func() (func(), error) { err := <-done; return unlock, err }
}

func TestLockEndsWithItsProcess(t *testing.T) {
	if path := os.Getenv("STATEFILE_TEST_LOCK"); path != "" {
		unlock, err := Lock(t.Context(), path, nil)
		check(t, err)
		defer unlock()
		fmt.Println("locked")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	path := filepath.Join(tempDir(t), "new", "lock")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "STATEFILE_TEST_LOCK="+path)
	_, stdinErr := child.StdinPipe()
	stdout, err := child.StdoutPipe()
	check(t, errors.Join(stdinErr, err, child.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	result := await(t.Context(), t, path)
	check(t, child.Process.Kill())
	_ = child.Wait()
	unlock, err := result()
	check(t, err)
	unlock()
}

func TestCancelledWaiterKeepsNothing(t *testing.T) {
	path := filepath.Join(tempDir(t), "lock")
	unlock, err := Lock(t.Context(), path, func() { t.Error("waited for a free lock") })
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	result := await(ctx, t, path)
	cancel()
	if _, err := result(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	result = await(t.Context(), t, path)
	unlock()
	unlock, err = result()
	check(t, err)
	unlock()
}

func TestLockOutlivesItsFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file's name may stay taken")
	}
	path := filepath.Join(tempDir(t), "lock")
	unlock, err := Lock(t.Context(), path, nil)
	check(t, err)
	result := await(t.Context(), t, path)
	check(t, os.Remove(path))
	unlock()
	unlock, err = result()
	check(t, err)
	result = await(t.Context(), t, path)
	unlock()
	unlock, err = result()
	check(t, err)
	unlock()
}

func TestRemoveAll(t *testing.T) {
	outside, dir := filepath.Join(tempDir(t), "kept"), tempDir(t)
	file := filepath.Join(dir, "a", "b", "file")
	check(t, errors.Join(Write(outside, nil), Write(file, nil), os.Chmod(file, 0o400), os.Chmod(filepath.Dir(file), 0o500)))
	if runtime.GOOS != "windows" {
		check(t, os.Symlink(filepath.Dir(outside), filepath.Join(dir, "link")))
	}
	check(t, RemoveAll(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder remains: %v", err)
	}
	_, err := os.Stat(outside)
	check(t, err)
}

func TestSharedAppendsGoToTheEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	var files [2]*os.File
	for i := range files {
		file, err := OpenShared(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		files[i] = file
	}
	for i, text := range []string{"a", "b", "c"} {
		if _, err := files[i%2].WriteString(text); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Read(path); string(got) != "abc" {
		t.Errorf("got %q, %v", got, err)
	}
}
