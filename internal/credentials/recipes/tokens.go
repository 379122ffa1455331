package recipes

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A Grant is what one service may ask the token endpoint for. Book also holds
// the recipes that those in Recipes need, which the service may not ask for.
type Grant struct {
	Secret  string
	Recipes []string
	Book    Book
}

// NewSecret returns a secret for a Grant.
func NewSecret() string {
	return rand.Text()
}

// TokenHandler answers GET /<recipe> with the recipe's current outputs, as a
// JSON object, to the bearer of a grant's secret. A refusal is an object with
// "error". It calls grants for each request, so those may come and go.
func TokenHandler(b *Broker, grants func() []*Grant) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		switch grant := grantOf(r, grants()); {
		case grant == nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, `send the header "Authorization: Bearer $DEVCTL_TOKEN_SECRET", with the secret of a running service`)
		case r.Method != http.MethodGet:
			w.Header().Set("Allow", http.MethodGet)
			refuse(w, http.StatusMethodNotAllowed, "use GET $DEVCTL_TOKEN_URL/<recipe>")
		case !slices.Contains(grant.Recipes, name):
			refuse(w, http.StatusForbidden, fmt.Sprintf("this service doesn't refer to a recipe %q; it may ask for: %s", name, strings.Join(grant.Recipes, ", ")))
		default:
			outputs, err := b.Fetch(r.Context(), grant.Book, name)
			if err != nil {
				refuse(w, http.StatusBadGateway, err.Error())
				return
			}
			answer(w, http.StatusOK, outputs)
		}
	})
}

func grantOf(r *http.Request, grants []*Grant) *Grant {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return nil
	}
	for _, grant := range grants {
		if grant != nil && subtle.ConstantTimeCompare([]byte(grant.Secret), []byte(secret)) == 1 {
			return grant
		}
	}
	return nil
}

func refuse(w http.ResponseWriter, status int, cause string) {
	answer(w, status, map[string]string{"error": cause})
}

func answer(w http.ResponseWriter, status int, object map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // fails only if the client has gone
}
