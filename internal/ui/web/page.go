package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io"
	"net/http"
	"strconv"
	"strings"
)

//go:embed page third_party/dagre/dagre.min.js third_party/dagre/LICENSE
var parts embed.FS

// scripts are the files of the page's module, in order.
const scripts = "common view actions lists graph timeline colours log search stacks main"

// part reads an embedded file. A browser hashes it with plain newlines, whatever a
// checkout has made of those.
func part(name string) string {
	text, err := parts.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// assemblePage puts the parts in one document, whose policy lets it use those
// and talk to this server, and nothing else.
func assemblePage(allStacks bool) http.HandlerFunc {
	script := "const allStacks = " + strconv.FormatBool(allStacks) + ";\n"
	for name := range strings.FieldsSeq(scripts) {
		script += part("page/" + name + ".js")
	}
	dagre := "/*\n" + part("third_party/dagre/LICENSE") + "*/\n" + part("third_party/dagre/dagre.min.js")
	sheet := part("page/style.css")
	page := strings.NewReplacer(
		"<!-- style -->", "<style>"+sheet+"</style>",
		"<!-- script -->", "<script>"+dagre+`</script><script type="module">`+script+"</script>",
	).Replace(part("page/index.html"))
	policy := "default-src 'none'; script-src " + hashSource(dagre) + " " + hashSource(script) + "; style-src " + hashSource(sheet) +
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" +
		"; require-trusted-types-for 'script'" // so that no string can be parsed as markup, even by mistake
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		_, _ = io.WriteString(w, page) // it fails only if the browser has gone
	}
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
