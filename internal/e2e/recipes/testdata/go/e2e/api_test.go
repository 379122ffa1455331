package e2e

import (
	"net/http"
	"os"
	"testing"
)

func TestVisit(t *testing.T) {
	reply, err := http.Get(os.Getenv("API_URL"))
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatal(reply, err)
	}
}
