package tasks

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"devctl/internal/testenv"
)

// A cacheServer is nginx with WebDAV, behind a front that holds its client to what
// bazel-remote demands, and changes entries as that does.
type cacheServer struct {
	URL, dir      string
	token         string // the Authorization that it asks for
	puts, answers atomic.Int32
}

const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	server {
		listen 127.0.0.1:%d;
		root store;
		dav_methods PUT;
		create_full_put_path on;
		client_max_body_size 0;
	}
}`

func startCacheServer(t *testing.T, authorization string) *cacheServer {
	if runtime.GOOS == "windows" {
		t.Skip("nginx is tested on Unix")
	}
	program, err := exec.LookPath("/usr/sbin/nginx")
	if err != nil {
		program = testenv.Program(t, "nginx")
	}
	prefix, port := t.TempDir(), testenv.Ports(t, 1)
	testenv.Must(t, os.WriteFile(filepath.Join(prefix, "nginx.conf"), fmt.Appendf(nil, nginxConfig, port), 0o600))
	ctx, stop := context.WithCancel(context.Background())
	nginx := exec.CommandContext(ctx, program, "-p", prefix, "-c", "nginx.conf", "-e", "error.log")
	nginx.Stderr = os.Stderr
	testenv.Must(t, nginx.Start())
	t.Cleanup(func() { stop(); _ = nginx.Wait() })
	testenv.Eventually(t, "nginx listens", func() bool { return testenv.Listening(port) })

	s := &cacheServer{dir: filepath.Join(prefix, "store"), token: authorization}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: net.JoinHostPort("127.0.0.1", fmt.Sprint(port))})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.answers.Add(1)
		switch status, fault := s.judge(r); {
		case fault != "":
			t.Errorf("%s %s: %s", r.Method, r.URL, fault)
			fallthrough
		case status != 0:
			w.WriteHeader(status)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	s.URL = front.URL + "/team"
	return s
}

// judge gives the status with which a request is refused, if any, and what a client must not do.
func (s *cacheServer) judge(r *http.Request) (status int, fault string) {
	path := regexp.MustCompile(`^/team/(ac|cas)/([0-9a-f]{64})$`).FindStringSubmatch(r.URL.Path)
	switch {
	case r.Header.Get("Authorization") != s.token:
		return http.StatusUnauthorized, ""
	case path == nil:
		return http.StatusBadRequest, "no such path"
	case r.Method != http.MethodPut:
		return 0, ""
	case r.ContentLength < 0:
		return http.StatusBadRequest, "it is chunked"
	}
	s.puts.Add(1)
	body, _ := io.ReadAll(r.Body)
	if path[1] == "cas" && fmt.Sprintf("%x", sha256.Sum256(body)) != path[2] {
		return http.StatusInternalServerError, "the hash is wrong"
	}
	if path[1] == "ac" {
		if fault := s.judgeResult(body); fault != "" {
			return http.StatusBadRequest, fault
		}
		body = append(body, 9<<3|2, 3, 1<<3|2, 1, 'w') // execution_metadata.worker
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return 0, ""
}

// judgeResult takes an ActionResult with output_files alone, each with a path and a digest.
func (s *cacheServer) judgeResult(result []byte) (fault string) {
	field := func(data *[]byte, tag byte) []byte {
		length, width := binary.Uvarint((*data)[min(1, len(*data)):])
		if width <= 0 || (*data)[0] != tag || length > uint64(len(*data)-1-width) {
			fault, *data = "it is no ActionResult", nil
			return nil
		}
		value := (*data)[1+width:][:length]
		*data = (*data)[1+width:][length:]
		return value
	}
	for len(result) > 0 {
		file := field(&result, 2<<3|2)
		path, digest := field(&file, 1<<3|2), field(&file, 2<<3|2)
		hash := field(&digest, 1<<3|2)
		size, _ := binary.Uvarint(bytes.TrimPrefix(digest, []byte{2 << 3}))
		info, err := os.Stat(filepath.Join(s.dir, "team/cas", string(hash)))
		if fault == "" && (len(path) == 0 || path[0] == '/' || err != nil || uint64(info.Size()) != size) {
			return fmt.Sprintf("%q is absolute, or names a blob that isn't there", path)
		}
	}
	return fault
}

// files lists what it holds in ac or cas.
func (s *cacheServer) files(folder string) []string {
	found, _ := filepath.Glob(filepath.Join(s.dir, "team", folder, "*"))
	return found
}

// content joins all that it holds.
func (s *cacheServer) content(t *testing.T) string {
	var all strings.Builder
	for _, file := range s.files("*") {
		data, err := os.ReadFile(file)
		testenv.Must(t, err)
		all.Write(data)
	}
	return all.String()
}
