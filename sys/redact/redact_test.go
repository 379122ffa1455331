package redact

import (
	"strings"
	"testing"
)

func TestLooksSecret(t *testing.T) {
	for want, names := range map[bool]string{
		true: `TOKEN GITHUB_TOKEN TOKEN2 CLIENT_SECRET PASSWORD PGPASSWORD DB_PASS MYSQL_PWD API_KEY APIKEY STRIPE_KEY
			PRIVATE_KEY AWS_SECRET_ACCESS_KEY GOOGLE_CREDENTIALS SENTRY_DSN apiKey clientSecret npm_config__authToken
			X-Api-Key Authorization BASIC_AUTH`,
		false: `KEYBOARD MONKEY PATH PWD OLDPWD PORT AUTHOR AUTH_URL SSH_AUTH_SOCK BYPASS PASSENGER_COUNT MAX_TOKENS
			TOKENIZER SECRETARY PUBLIC_KEY KEYCLOAK_URL _`,
	} {
		for name := range strings.FieldsSeq(names) {
			if LooksSecret(name) != want {
				t.Errorf("LooksSecret(%q) = %v", name, !want)
			}
		}
	}
}

func TestMaskURLs(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://app:pw@db:5432/x":           "postgres://app:#@db:5432/x",
		"redis://:pw@h1,redis://u:other@h2":     "redis://:#@h1,redis://u:#@h2",
		"see amqp://me@corp:p@ss@mq/ and x@y.z": "see amqp://me@corp:#@mq/ and x@y.z",
		"postgres://app:ab/c+d@db/x":            "postgres://app:#@db/x",
		"postgres://app:12345@db":               "postgres://app:#@db",
		"jdbc:postgresql://db/x?password=p&a=b": "jdbc:postgresql://db/x?password=#&a=b",
		"https://u:p@h/?page=2&access_token=t":  "https://u:#@h/?page=2&access_token=#",
		"host=db password='a b' user=u":         "host=db password=# user=u",
		"Server=db;Password=p=;Pwd=q":           "Server=db;Password=#;Pwd=#",
		"dial root:p:w@tcp(db:3306)/x":          "dial root:#@tcp(db:3306)/x",
	} {
		if got, want := MaskURLs(text), strings.ReplaceAll(want, "#", Mask); got != want {
			t.Errorf("MaskURLs(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"", "://", "http://localhost:4873/@scope/pkg", "ssh://git@host:22/repo", "http://[::1]:80/a@b",
		"http://host/a:b@c", "http://host:80 me@example.com", `["http://host:80","me@example.com"]`, "pg://user:@host",
	} {
		if got := MaskURLs(text); got != text {
			t.Errorf("MaskURLs(%q) = %q", text, got)
		}
	}
}

func TestRedact(t *testing.T) {
	r := NewRedactor("", "dev", "abcdefgh", "efghijkl", `p&ss "word"`, "first line\r\nsecond line")
	for text, want := range map[string]string{
		"devctl is fine":          "devctl is fine",
		"abcdefgh, abcdefgh":      "#, #",
		"<abcdefghijkl>":          "<#>",
		"?p=p%26ss+%22word%22&q":  "?p=#&q",
		`{"p":"p&ss \"word\""}`:   `{"p":"#"}`,
		"log: second line, alone": "log: #, alone",
	} {
		if got, want := r.Redact(text), strings.ReplaceAll(want, "#", Mask); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
	if got := (*Redactor)(nil).Redact("text"); got != "text" {
		t.Errorf("a nil Redactor gave %q", got)
	}
}
