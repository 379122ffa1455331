package requires

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const userCredentials = `{"type":"authorized_user","client_id":"a","client_secret":"s3cret","refresh_token":"c"}`

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func homeAt(home string) []string {
	return []string{"HOME=" + home, "USERPROFILE=" + home, "APPDATA=" + filepath.Join(home, ".config")}
}

func TestCheckNamesAllThatIsMissing(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	needs := Needs{Env: []string{"API", "BLANK"}, Commands: []string{"tool", "mkdir"}, Files: []string{"cert.pem", "~/.npmrc"}, Identity: googleADC}
	env := append(homeAt(home), "PATH="+filepath.Join(dir, "bin"), "BLANK=1", "BLANK=")

	err := needs.Check(dir, env)
	if err == nil {
		t.Fatal("nothing is missing")
	}
	for _, want := range []string{
		"API is not set (export it", "BLANK is not set", "tool is not on PATH (install it",
		filepath.Join(dir, "cert.pem"), filepath.Join(home, ".npmrc"), "gcloud auth application-default login",
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
	var first Unmet
	if !errors.As(err, &first) || first != (Unmet{"variable API is not set", "export it, or add API=... to .env.local"}) {
		t.Errorf("the first is %#v", first)
	}

	for _, name := range []string{"bin/tool", "bin/tool.exe", "cert.pem"} {
		write(t, dir, name, "")
	}
	write(t, home, ".npmrc", "")
	write(t, home, ".config/gcloud/application_default_credentials.json", userCredentials)
	if err := needs.Check(dir, append(env, "API=1", "BLANK=1")); err != nil {
		t.Error(err)
	}
}

func TestGoogleCredentials(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	write(t, home, ".config/gcloud/application_default_credentials.json", userCredentials)
	check := func(variable, want string) {
		t.Helper()
		err := Needs{Identity: googleADC}.Check(dir, append(homeAt(home), variable))
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("with %s: got %v, want %q", variable, err, want)
		}
	}
	for content, want := range map[string]string{
		userCredentials: "",
		`{"type":"service_account","client_email":"a@b","private_key":"s3cret"}`: "",
		`{"type":"service_account","client_email":"","private_key":"s3cret"}`:    `has no "client_email"`,
		`{"type":"authorized_user","client_id":"a","client_secret":"s3cret"}`:    `has no "refresh_token"`,
		`{"type":"s3cret"}`: `no known "type"`,
		`{"installed":{}}`:  `no known "type"`,
		`s3cret`:            "not a JSON object",
		``:                  "not a JSON object",
	} {
		write(t, dir, "key.json", content)
		check(credentialsVariable+"=key.json", want)
	}
	check(credentialsVariable+"=", "")
	check(credentialsVariable+"=gone.json", "does not exist") // although gcloud's file is fine
	check(credentialsVariable+"=.", "not a credentials file")
	check(credentialsVariable+"="+userCredentials, "point it at a credentials file")
	check("CLOUDSDK_CONFIG="+dir, filepath.Join(dir, "application_default_credentials.json")+" does not exist")

	write(t, dir, credentialsName, userCredentials)
	check("CLOUDSDK_CONFIG="+dir, "")
	home = t.TempDir() // where Go's library looks, and finds nothing
	check("CLOUDSDK_CONFIG="+dir, "set "+credentialsVariable+"="+filepath.Join(dir, credentialsName))
}
