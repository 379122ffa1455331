package requires

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
)

const (
	credentialsVariable = "GOOGLE_APPLICATION_CREDENTIALS"
	credentialsName     = "application_default_credentials.json"
	login               = "run `gcloud auth application-default login`"
	maxCredentials      = 1 << 20
)

// googleProblem looks where Google's libraries do, but stops short of their
// last resort, the metadata server. As with them, a file that the variable
// names is the only one that counts.
//
// They disagree on CLOUDSDK_CONFIG: those for Python and Java follow it, as
// gcloud does, while Go's reads the usual folder regardless. Nothing tells which
// one a node uses, so both files must be there.
func (m machine) googleProblem() *Unmet {
	if path := m.env.Get(credentialsVariable); path != "" {
		if flaw := credentialsFlaw(m.locate(path)); flaw != "" {
			return &Unmet{fmt.Sprintf("the file that %s names %s", credentialsVariable, flaw), "point it at a credentials file, or unset it and " + login}
		}
		return nil
	}
	usual := m.usualCredentials()
	moved := m.env.Under("CLOUDSDK_CONFIG", credentialsName)
	if usual == "" && moved == "" {
		return &Unmet{"there is no home folder to find Google credentials in", fmt.Sprintf("set %s, or set HOME and %s", credentialsVariable, login)}
	}
	path := m.locate(cmp.Or(moved, usual))
	if flaw := credentialsFlaw(path); flaw != "" {
		return &Unmet{fmt.Sprintf("Google credentials file %s %s", path, flaw), login}
	}
	if moved != "" && (usual == "" || credentialsFlaw(m.locate(usual)) != "") {
		return &Unmet{
			"Google credentials are only in CLOUDSDK_CONFIG, where some of Google's libraries, such as Go's, don't look",
			fmt.Sprintf("set %s=%s, which they all read", credentialsVariable, path),
		}
	}
	return nil
}

// usualCredentials returns the file that gcloud writes by default, or "".
func (m machine) usualCredentials() string {
	if runtime.GOOS == "windows" {
		return m.env.Under("APPDATA", "gcloud", credentialsName)
	}
	return m.env.Home(".config", "gcloud", credentialsName)
}

// credentialsFlaw says why a file can't be loaded, or "" if it can. It shows
// neither the content nor path, where people paste the content by mistake.
func credentialsFlaw(path string) string {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "does not exist"
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxCredentials) {
		return "is not a credentials file"
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprintf("can't be read: %v", errors.Unwrap(err))
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return "is not a JSON object"
	}
	var kind string
	if json.Unmarshal(fields["type"], &kind) != nil || essentialFields(kind) == nil {
		return `has no known "type" of credentials`
	}
	for _, name := range essentialFields(kind) {
		switch string(fields[name]) {
		case "", "null", `""`:
			return fmt.Sprintf("has no %q", name)
		}
	}
	return ""
}

// essentialFields returns what credentials of a type can't get a token without.
func essentialFields(kind string) []string {
	switch kind {
	case "authorized_user":
		return []string{"client_id", "client_secret", "refresh_token"}
	case "service_account":
		return []string{"client_email", "private_key"}
	case "impersonated_service_account":
		return []string{"service_account_impersonation_url", "source_credentials"}
	case "external_account":
		return []string{"audience", "subject_token_type", "credential_source"}
	case "external_account_authorized_user":
		return []string{"refresh_token", "token_url"}
	case "gdch_service_account":
		return []string{"private_key", "token_uri"}
	}
	return nil
}
