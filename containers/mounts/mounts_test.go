package mounts

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	home, err := os.UserHomeDir()
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]Mount{
		"data:/var/lib/x/":      {Kind: Volume, Source: "data", Target: "/var/lib/x"},
		"d:/x:ro":               {Kind: Volume, Source: "d", Target: "/x", ReadOnly: true},
		"./conf:/etc/conf:ro,z": {Kind: Bind, Source: filepath.Join("base", "conf"), Target: "/etc/conf", ReadOnly: true, Options: []string{"z"}},
		".:/src:cached":         {Kind: Bind, Source: "base", Target: "/src"},
		"db/init:/init":         {Kind: Bind, Source: filepath.Join("base", "db", "init"), Target: "/init"},
		"~/x:/x":                {Kind: Bind, Source: filepath.Join(home, "x"), Target: "/x"},
		"/a b:/x":               {Kind: Bind, Source: "/a b", Target: "/x"},
		`C:\x:/x`:               {Kind: Bind, Source: `C:\x`, Target: "/x"},
		"c:/x:/x:ro":            {Kind: Bind, Source: "c:/x", Target: "/x", ReadOnly: true},
	} {
		if got, err := Parse(text, "base", false); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
	shared, err := Parse("cache:/c", "base", true)
	if err != nil || shared.Kind != Shared {
		t.Errorf("got %+v, %v; want a shared volume", shared, err)
	}

	for text, want := range map[string]string{
		"":            "is not a mount",
		"/data":       "is not a mount",
		":/x":         "is not a mount",
		"a:/b:ro:z":   "is not a mount",
		"data:var":    "absolute path",
		"data:/":      "other than /",
		"my data:/x":  `write "./my data"`,
		"data:/x:rox": `unknown option "rox"`,
	} {
		_, err := Parse(text, "base", false)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
