package web

import (
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed page/index.html
	markup string
	//go:embed page/style.css
	style string
	//go:embed page/common.js
	commonScript string
	//go:embed page/nodes.js
	nodesScript string
	//go:embed page/graph.js
	graphScript string
	//go:embed page/timeline.js
	timelineScript string
	//go:embed page/log.js
	logScript string
	//go:embed page/main.js
	mainScript string
)

// assemblePage puts the parts in one document, whose policy lets it use those
// and talk to this server, and nothing else.
func assemblePage() http.HandlerFunc {
	// A browser hashes them with plain newlines, whatever a checkout has made of those.
	script := strings.ReplaceAll(commonScript+nodesScript+graphScript+timelineScript+logScript+mainScript, "\r\n", "\n")
	sheet := strings.ReplaceAll(style, "\r\n", "\n")
	page := strings.NewReplacer(
		"<!-- style -->", "<style>"+sheet+"</style>",
		"<!-- script -->", `<script type="module">`+script+"</script>",
	).Replace(markup)
	policy := "default-src 'none'; script-src " + hashSource(script) + "; style-src " + hashSource(sheet) +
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
