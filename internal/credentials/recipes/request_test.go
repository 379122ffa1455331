package recipes

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

const secret = "s3cret-value"

func lit(text string) Part  { return Part{Literal: text} }
func val(value string) Part { return Part{Value: value} }
func ref(recipe, output string) Part {
	return Part{Recipe: recipe, Output: output}
}

// serve starts a server and returns its origin.
func serve(t *testing.T, handler http.HandlerFunc) Part {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return val(server.URL)
}

func replying(t *testing.T, status int, body string) Text {
	return Text{serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}), lit("/"), val(secret), lit("?key="), val(secret)}
}

func fetchOne(t *testing.T, r Recipe) (map[string]string, error) {
	r.Env = append(os.Environ(), r.Env...)
	return NewBroker().Fetch(t.Context(), Book{"r": r}, "r")
}

func TestValuesArriveIntact(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var fields struct{ V string }
		if r.Header.Get("Content-Type") == "application/json" {
			if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
				t.Error(err)
			}
		} else {
			fields.V = r.PostFormValue("v")
		}
		_, password, _ := r.BasicAuth()
		segment, _ := url.PathUnescape(strings.Split(r.URL.EscapedPath(), "/")[2])
		fmt.Fprintf(w, "%s %q", r.Method, []string{password, segment, r.URL.Query().Get("q"), fields.V})
	})
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a \"\\/?#&=+%@:;{}\n\té")
	for range 25 {
		value := "x"
		for range 8 {
			value += string(alphabet[random.IntN(len(alphabet))])
		}
		v := val(value)
		address := Text{lit("http://me:"), v, lit("@"), val(strings.TrimPrefix(origin.Value, "http://")), lit("/p/"), v, lit("?q="), v}
		for _, r := range []Recipe{
			{Form: map[string]Text{"v": {v}}},
			{Body: Text{lit("v="), v}, Headers: map[string]Text{"content-type": {lit(formType)}}},
			{Body: Text{lit(` {"a\"": "\\", "V": "`), v, lit(`"}`)}},
			{Body: Text{lit(`{"V": `), v, lit(`}`)}},
		} {
			r.URL = address
			got, err := fetchOne(t, r)
			if want := fmt.Sprintf("POST %q", []string{value, value, value, value}); err != nil || got["body"] != want {
				t.Fatalf("%+v gave %q, %v; want %q", r, got, err, want)
			}
		}
	}
}

func TestBareJSONValues(t *testing.T) {
	got := outputSet{}.json(Text{lit("["), val("8000"), lit(","), val(`{"a":1}`), lit(","), val("1,2"), lit(","), val(""), lit("]")})
	if want := `[8000,{"a":1},"1,2",""]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestURLOrigins(t *testing.T) {
	inputs := outputSet{"d": {"endpoint": "https://idp/token?a=b", "host": "idp:8", "more": "other/"}}
	for want, text := range map[string]Text{
		"https://idp/token?a=b":  {ref("d", "endpoint")},
		"https://idp:8/x":        {lit("https://"), ref("d", "host"), lit("/x")},
		"http://localhost:80/@x": {lit("http://localhost:"), val("80"), lit("/@x")},
		"http://h/v1/a%2Fb":      {val("http://h/v1"), lit("/"), val("a/b")},
		"more than a host":       {lit("https://"), ref("d", "more"), lit(".example")},
		"dot segment":            {lit("http://h/users/"), val(".."), lit("/token")},
	} {
		if got, err := inputs.url(text); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestOutputs(t *testing.T) {
	body := `{"a":{"list":[{"id":12345678901234567890},"two\n"],"0":true}}`
	got, err := fetchOne(t, Recipe{
		URL:     replying(t, 200, body),
		Outputs: map[string]string{"id": "a.list.0.id", "text": "a.list.1", "flag": "a.0", "object": "a.list.0"},
	})
	want := map[string]string{"body": body, "id": "12345678901234567890", "text": "two\n", "flag": "true", "object": `{"id":12345678901234567890}`}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestFailuresGiveTheCauseAndNoValue(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed to another origin") })
	redirecting := func(to string) Text {
		return Text{serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusTemporaryRedirect) })}
	}
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	garbled := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, secret+"\r\n\r\n")
		conn.Close()
	})
	token := replying(t, 200, `{"token":"`+secret+`","none":null}`)
	for want, r := range map[string]Recipe{
		"401 Unauthorized (invalid_client)": {URL: replying(t, 401, `{"error":"invalid_client","error_description":"`+secret+`"}`)},
		"500 Internal Server Error":         {URL: replying(t, 500, `{"error":"`+secret+`"}`)},
		"answered with more than 1 MiB":     {URL: replying(t, 200, strings.Repeat("x", maxReply+1))},
		"output t: the reply is not JSON":   {URL: replying(t, 200, secret), Outputs: map[string]string{"t": "token"}},
		`the reply has no "token.x"`:        {URL: token, Outputs: map[string]string{"t": "token.x"}},
		`the reply has no "none"`:           {URL: token, Outputs: map[string]string{"t": "none"}},
		`"token" is not a number`:           {URL: token, Cache: Cache{ExpiresIn: "token"}},
		"output body is not a JWT":          {URL: token, Cache: Cache{JWT: "body"}},
		"refused":                           {URL: Text{val(closed.URL), lit("?key="), val(secret)}},
		"malformed HTTP response":           {URL: Text{garbled}},
		"no answer within 1ms":              {URL: Text{silent}, Timeout: time.Millisecond},
		"credentials are not sent on":       {URL: redirecting(elsewhere.Value + "/?key=" + secret)},
		"redirects 10 times":                {URL: redirecting("/again")},
		"not a valid http://":               {URL: Text{val("http://[" + secret)}},
		"header X-Key: the value holds a":   {URL: token, Headers: map[string]Text{"X-Key": {val(secret + "\r\nX: y")}}},
		"not an HTTP method":                {URL: token, Method: "GE T"},
		"status 3: log in first":            {Script: "echo log in first >&2; exit 3"},
		"status 4: was ********":            {Script: `echo '{"t":"` + secret + `"}'; echo was ` + secret + " >&2; exit 4"},
		"status 5: was ********":            {Script: "echo was $MY_TOKEN >&2; exit 5", Env: []string{"MY_TOKEN=" + secret}},
		"status 6: was ********":            {Script: "echo was ${recipes.a.b} >&2; exit 6", ScriptValues: map[string]Text{"${recipes.a.b}": {val(secret)}}},
		"printed more than 1 MiB":           {Script: "while :; do printf '%65536s' x; done"},
		"command gave no answer within":     {Script: "while :; do :; done", Timeout: time.Millisecond},
		"refers to itself":                  {URL: Text{ref("r", "body")}},
	} {
		_, err := fetchOne(t, r)
		if err == nil || !strings.HasPrefix(err.Error(), "recipe r") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReplyAtTheLimit(t *testing.T) {
	if got, err := fetchOne(t, Recipe{URL: replying(t, 200, strings.Repeat("x", maxReply))}); err != nil || len(got["body"]) != maxReply {
		t.Errorf("got %d bytes, %v", len(got["body"]), err)
	}
}

func TestRedirectWithinOriginKeepsHeaders(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/moved", http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Header.Get("X-Key"))
	})
	if got, err := fetchOne(t, Recipe{URL: Text{origin}, Headers: map[string]Text{"X-Key": {val(secret)}}}); got["body"] != secret {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNamesUnderLocalhostAreLoopback(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) })
	address := strings.Replace(origin.Value, "127.0.0.1", "idp.shop.localhost", 1)
	if got, err := fetchOne(t, Recipe{URL: Text{lit(address)}}); "http://"+got["body"] != address {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCommandGetsValuesAsText(t *testing.T) {
	const value = `a  b; echo "$(echo no)" *`
	book := Book{
		"first":  {Argv: []Text{{lit("echo")}, {val(value)}}, Env: os.Environ()},
		"second": {Script: `printf '%s\n\n' ${recipes.first.body}`, ScriptValues: map[string]Text{"${recipes.first.body}": {ref("first", "body")}}},
	}
	if got, err := NewBroker().Fetch(t.Context(), book, "second"); got["body"] != value+"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABareTokenLosesItsNewline(t *testing.T) {
	book := Book{"r": {URL: replying(t, 200, "token\r\n")}}
	wantHeader(t, NewBroker(), book, Text{lit("Bearer "), ref("r", "body")}, "Bearer token")
}
