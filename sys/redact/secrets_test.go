package redact

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSecretsIn(t *testing.T) {
	got := SecretsIn([]string{"PORT=80", "API_TOKEN=a=b", "URLS=pg://u:p%40ss@db/x,redis://:other@r", "HOME_URL=http://host:80/a@b"})
	if want := []string{"a=b", "p%40ss", "p@ss", "other"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMaskArguments(t *testing.T) {
	got := MaskArguments("tunnel token run --token abc --api-key=def --no-password --to pg://u:ghi@db --name web")
	if want := "tunnel token run --token * --api-key=* --no-password --to pg://u:*@db --name web"; strings.ReplaceAll(got, Mask, "*") != want {
		t.Errorf("got %q", got)
	}
}

func TestATailShowsNoPartOfASecretWhereverItIsCut(t *testing.T) {
	const secret = "SECRET_ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for padding := range 2 * len(secret) {
		for _, output := range []string{
			secret + strings.Repeat(".", 160+padding),
			secret + strings.Repeat(".", tailSize-len(secret)/2+padding),
			strings.Repeat(secret, 1000) + strings.Repeat(".", padding+1),
		} {
			tail := NewTail(secret)
			fmt.Fprint(tail, output[:10])
			fmt.Fprintln(tail, output[10:])
			for _, width := range []int{200, 2 * tailSize} {
				if got := tail.LastLine(width); strings.Trim(got, "*.") != "" {
					t.Fatalf("of %d bytes it shows %.60q", len(output), got)
				}
			}
		}
	}
}

func TestATailGivesTheLastLine(t *testing.T) {
	tail := NewTail("hunter2")
	fmt.Fprint(tail, strings.Repeat("noise\n", 10000), "no hunter2 at pg://u:pw@db\n\n")
	if got, want := tail.LastLine(200), "no "+Mask+" at pg://u:"+Mask+"@db"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
