package dashboards

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// A server is a running `devctl web`.
type server struct {
	t     *testing.T
	cmd   *exec.Cmd
	url   *url.URL
	stack string // the id that requests name, or ""
}

func stackID(t *testing.T, p *testenv.Project) string {
	var status struct{ Instance struct{ ID string } }
	testenv.Must(t, json.Unmarshal([]byte(p.OK("status", "--json")), &status))
	return status.Instance.ID
}

func serve(t *testing.T, p *testenv.Project, flags ...string) *server {
	t.Helper()
	s := &server{t: t, cmd: p.Command(append([]string{"web", "--json"}, flags...)...)}
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	testenv.Must(t, err)
	t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	})
	var printed struct{ URL string }
	if err = json.NewDecoder(stdout).Decode(&printed); err == nil {
		s.url, err = url.Parse(printed.URL)
	}
	testenv.Must(t, err)
	return s
}

// ask sends a request as the page would, but for the headers given. An empty one is left out.
func (s *server) ask(method, path, body string, headers map[string]string) (status int, answer string) {
	s.t.Helper()
	request, err := http.NewRequest(method, "http://"+s.url.Host+path, strings.NewReader(body))
	testenv.Must(s.t, err)
	request.URL.RawQuery += "&stack=" + s.stack
	request.Header.Set("Authorization", "Bearer "+s.url.Query().Get("token"))
	for name, value := range headers {
		if request.Header.Set(name, value); value == "" {
			request.Header.Del(name)
		}
	}
	request.Host, request.Close = headers["Host"], true
	response, err := new(http.Transport).RoundTrip(request)
	testenv.Must(s.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s *server) await(path, text string) (answer string) {
	s.t.Helper()
	if !testenv.Await(func() bool { _, answer = s.ask("GET", path, "", nil); return strings.Contains(answer, text) }) {
		s.t.Fatalf("%s never had %q: %s", path, text, answer)
	}
	return answer
}

func TestWebAnswersOnlyItsOwnPage(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--all"}} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) { testGuards(t, flags) })
	}
}

func testGuards(t *testing.T, flags []string) {
	p := testenv.NewProject(t, shop)
	p.OK("up", "db")
	s := serve(t, p, append(flags, "--port", p.Expand("@P8@"))...)
	s.stack = stackID(t, p)
	if want := p.Expand("127.0.0.1:@P8@"); s.url.Host != want {
		t.Fatalf("it is at %s, not %s", s.url.Host, want)
	}
	port, token := s.url.Port(), s.url.Query().Get("token")
	otherToken := serve(t, p).url.Query().Get("token")
	for _, route := range [][3]string{
		{"GET", "/?token="}, {"GET", "/api/state"}, {"GET", "/api/lines"}, {"GET", "/api/search"}, {"GET", "/api/around"}, {"GET", "/api/stacks"},
		{"POST", "/api/operations", `{"verb": "start"}`}, {"DELETE", "/api/operations/1"}, {"POST", "/api/questions/1"},
	} {
		for _, c := range []struct {
			token, host, origin string
			want                int
		}{
			{"", "", "", http.StatusUnauthorized},
			{otherToken, "", "", http.StatusUnauthorized},
			{token[:len(token)-1], "", "", http.StatusUnauthorized},
			{token, "shop.example:" + port, "", http.StatusForbidden},
			{token, "localhost.example:" + port, "http://localhost.example:" + port, http.StatusForbidden},
			{token, "", "http://shop.example", http.StatusForbidden},
			{token, "", p.Expand("http://127.0.0.1:@P1@"), http.StatusForbidden}, // one of the stack's services
			{token, "", "null", http.StatusForbidden},
		} {
			path := strings.Replace(route[1], "token=", "token="+c.token, 1)
			headers := map[string]string{"Authorization": "Bearer " + c.token, "Host": c.host, "Origin": c.origin}
			if status, answer := s.ask(route[0], path, route[2], headers); status != c.want {
				t.Errorf("%s %s with %+v: %d %s", route[0], path, c, status, answer)
			}
		}
	}
	if status, _ := s.ask("GET", "/?token="+token, "", map[string]string{"Host": "localhost:" + port, "Origin": "http://localhost:" + port}); status != http.StatusOK {
		t.Errorf("as localhost: %d", status)
	}
	for body, why := range map[string]string{
		`{"verb": "stop", "service": "db"}`:      `unknown field "service"`,
		`{"verb": "down"}`:                       `"down" is not one of`,
		`{"verb": "stop", "params": {"a": "b"}}`: "only run takes params",
		`{`:                                      "cannot read the request",
	} {
		if status, answer := s.ask("POST", "/api/operations", body, nil); status/100 != 4 || !strings.Contains(answer, why) {
			t.Errorf("%s: %d %s", body, status, answer)
		}
	}
	if _, answer := s.ask("POST", "/api/operations", `{"verb": "run", "name": "greet"}`, nil); strings.TrimSpace(answer) != `{"id":1}` {
		t.Errorf("a refused request began an operation, as the first good one got %s", answer)
	}
	s.await("/api/lines", "hello, world")
	s.await("/api/state", `"title":"run greet","name":"greet","state":"done"`)
	s.ask("POST", "/api/operations", `{"verb": "run", "name": "greet", "params": {"unknown": "x"}}`, nil)
	s.await("/api/state", `"name":"greet","kind":"task","description":"","state":"not run"`)

	s.stack = "../" + s.stack
	if status, answer := s.ask("GET", "/api/state", "", nil); flags != nil && status != http.StatusNotFound {
		t.Errorf("for a stack that doesn't exist: %d %s", status, answer)
	}
	if status, answer := s.ask("GET", "/api/stacks", "", nil); (status == http.StatusOK) != (flags != nil) {
		t.Errorf("the list of stacks: %d %s", status, answer)
	}
	if result := p.Run("web", "--port", port); result.Code != 1 || !strings.Contains(result.Stderr, "cannot listen on port "+port) {
		t.Errorf("on a port that is taken: %v", result)
	}
}

func TestWebMasksSecrets(t *testing.T) {
	t.Parallel()
	p := newLeakyProject(t)
	s := serve(t, p)
	p.OK("up")
	s.ask("POST", "/api/operations", `{"verb": "run", "name": "call"}`, nil)
	s.await("/api/lines", `"d `)
	all := s.await("/api/lines", "postgres://me:") + s.await("/api/state", `"name":"call","state":"done"`)
	if strings.Contains(all, "hunter2") {
		t.Errorf("a secret is in %s", all)
	}
	s.await("/api/search?search=hunter2", `"total":0`)
	var found struct{ Lines []struct{ Place string } }
	testenv.Must(t, json.Unmarshal([]byte(s.await("/api/search?search=postgres", `"total":1`)), &found))
	testenv.Lacks(t, s.await("/api/around?source=app&place="+found.Lines[0].Place, "postgres://me:"), "hunter2")
	serve(t, p, "--reveal").await("/api/lines", "a hunter2-dotenv b hunter2-config c postgres://me:hunter2-url")
}

func TestATaskFailsIfOneOfItsFilesDoes(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks.check]
each = "*.txt"
command = 'echo "checking $DEVCTL_FILE"; [ "$DEVCTL_FILE" != b.txt ]'
`)
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		p.Write(name, "")
	}
	s := serve(t, p)
	s.ask("POST", "/api/operations", `{"verb": "run", "name": "check"}`, nil)
	s.await("/api/lines?source=check", "checking b.txt")
	if state := s.await("/api/state", `"title":"run check","name":"check","state":"failed"`); !strings.Contains(state, `"description":"","state":"failed"`) {
		t.Errorf("the task doesn't show as failed in %s", state)
	}
}
