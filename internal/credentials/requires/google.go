package requires

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const (
	credentialsVariable = "GOOGLE_APPLICATION_CREDENTIALS"
	login               = "run `gcloud auth application-default login`"
	maxCredentials      = 1 << 20
)

// googleProblem looks where Google's libraries do, but stops short of their
// last resort, the metadata server. As with them, a file that the variable
// names is the only one that counts.
func (m machine) googleProblem() string {
	if path := m.getenv(credentialsVariable); path != "" {
		if flaw := credentialsFlaw(m.locate(path)); flaw != "" {
			return fmt.Sprintf("the file that %s names %s (point it at a credentials file, or unset it and %s)", credentialsVariable, flaw, login)
		}
		return ""
	}
	folder := m.gcloudFolder()
	if folder == "" {
		return fmt.Sprintf("there is no home folder to find Google credentials in (set %s, or set HOME and %s)", credentialsVariable, login)
	}
	path := filepath.Join(m.locate(folder), "application_default_credentials.json")
	if flaw := credentialsFlaw(path); flaw != "" {
		return fmt.Sprintf("Google credentials file %s %s (%s)", path, flaw, login)
	}
	return ""
}

func (m machine) gcloudFolder() string {
	if folder := m.getenv("CLOUDSDK_CONFIG"); folder != "" {
		return folder
	}
	if appData := m.getenv("APPDATA"); runtime.GOOS == "windows" && appData != "" {
		return filepath.Join(appData, "gcloud")
	}
	if home := m.home(); home != "" {
		return filepath.Join(home, ".config", "gcloud")
	}
	return ""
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
