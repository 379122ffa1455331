package imports

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"devctl/shell"
)

// A server is a program that is known to serve HTTP.
type server struct {
	call    string // its name and subcommand
	port    int    // its usual one
	option  string // how it is given another; "" if by PORT
	reloads bool   // it follows the code itself
	repeats bool   // of two ports on its command line, it takes the last
}

// knownServer finds the server that some words call, or gives one with no port.
func knownServer(words []string) server {
	const option, strict = "--port $PORT", "--port $PORT --strictPort"
	servers := []server{
		{"vite preview", 4173, strict, false, true}, {"vite build", 0, "", false, false}, {"vite", 5173, strict, true, true},
		{"vitepress dev", 5173, option, true, false}, {"react-router dev", 5173, option, true, true}, {"remix vite:dev", 5173, option, true, true},
		{"next start", 3000, option, false, true}, {"next build", 0, "", false, false}, {"next", 3000, option, true, true},
		{"nuxt dev", 3000, option, true, false}, {"nuxi dev", 3000, option, true, false},
		{"astro dev", 4321, option, true, false}, {"astro preview", 4321, option, false, false},
		{"ng serve", 4200, option, true, false}, {"ember serve", 4200, option, true, false},
		{"webpack serve", 8080, option, true, true}, {"webpack-dev-server", 8080, option, true, false},
		{"vue-cli-service serve", 8080, option, true, false}, {"rsbuild dev", 3000, option, true, false},
		{"gatsby develop", 8000, option, true, false}, {"docusaurus start", 3000, option, true, true},
		{"storybook dev", 6006, option, true, true}, {"wrangler dev", 8787, option, true, false},
		{"parcel build", 0, "", false, false}, {"parcel watch", 0, "", false, false}, {"parcel", 1234, option, true, true},
		{"react-scripts start", 3000, "", true, false}, {"craco start", 3000, "", true, false},
		{"http-server", 8080, "", false, false}, {"serve", 3000, "", false, false},
	}
	call := strings.Join(words, " ") + " "
	if i := slices.IndexFunc(servers, func(s server) bool { return strings.HasPrefix(call, s.call+" ") }); i >= 0 {
		return servers[i]
	}
	return server{}
}

// lastCall gives the words of a script's last command, which is the one that added
// arguments reach, less what only sets variables. It is nil if several run at once.
func lastCall(script string) []string {
	commands := strings.Split(strings.ReplaceAll(script, "&&", ";"), ";")
	last := commands[len(commands)-1]
	if strings.ContainsAny(last, "&|") {
		return nil
	}
	words := strings.Fields(last)
	for len(words) > 0 {
		switch wrapped := slices.Index(words, "--"); {
		case words[0] == "dotenv" && wrapped > 0:
			words = words[wrapped+1:]
		case strings.Contains(words[0], "=") || slices.Contains([]string{"cross-env", "env", "npx", "bunx", "--bun"}, words[0]):
			words = words[1:]
		default:
			return words
		}
	}
	return nil
}

// reloads reports whether a call restarts or rebuilds by itself when the code changes.
func reloads(words []string) bool {
	return knownServer(words).reloads || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"nodemon", "ts-node-dev", "tsnd", "node-dev", "watch", "--watch", "--hot"}, word)
	})
}

// serverScript picks the script that is to be a service, or gives "". There is none
// if a Procfile or a Compose build already says how this folder's program runs.
func (p *npmPackage) serverScript() (best string) {
	runsOtherwise := slices.ContainsFunc(p.request.Files, func(name string) bool {
		return path.Dir(name) == p.folder && isProcfile(name)
	})
	if runsOtherwise || p.buildsRoot && p.folder == "." {
		return ""
	}
	bestScore := 0
	for _, name := range []string{"dev", "start:dev", "develop", "serve", "start"} {
		if score := p.serverScore(name); score > bestScore {
			best, bestScore = name, score
		}
	}
	return best
}

// serverScore says how sure it is that a script is the way to run the package while working on it.
func (p *npmPackage) serverScore(name string) int {
	words := lastCall(p.scripts[name])
	switch known := knownServer(words); {
	case p.scripts[name] == "" || strings.HasPrefix(p.scripts[name], "devctl "):
		return 0
	case known.reloads:
		return 3
	case p.workspace != nil: // it would start the packages' services a second time
		return 0
	case len(words) > 0 && slices.Contains([]string{"concurrently", "run-p", "npm-run-all"}, words[0]):
		return 3
	case known.port != 0: // it serves what a build left
		return 1
	case p.member && name != "dev" && !reloads(words): // many packages have a start that ends
		return 0
	}
	return 2
}

func (p *npmPackage) addServer(script *value) {
	n, words := p.addScript(Service, script), lastCall(script.text)
	known, command := knownServer(words), shell.Command{Argv: p.call(script.key)}.String()
	_, spelled := liftPort(script.text)
	switch {
	case usesPort(script.text):
		p.setMainPort(n, p.freePort(cmp.Or(fallbackPort(script.text), known.port, 3000)))
	case known.port != 0 && (spelled == 0 || known.repeats):
		command = strings.TrimSpace(command + " " + known.option)
		p.setMainPort(n, p.freePort(cmp.Or(spelled, known.port)))
	case known.port != 0 || spelled != 0 && strings.Contains(script.text, "PORT="):
		if p.freePort(spelled) == spelled && p.claimPort(spelled) {
			n.set("ports.http", table([]string{"port = " + strconv.Itoa(spelled), "shift = false"}))
		}
		p.note(n.at, "%s fixes its port at %d, so only one stack can run it; take the port out of the script", n.name, spelled)
	default:
		p.setPortOfEntry(n, words)
	}
	n.set("command", quote(command))
	// A watcher that restarts the program, as nodemon does, lags behind a save or misses it.
	if known.reloads {
		n.set("sources", "[]")
	}
}

// setPortOfEntry gives a service a port if the file that it starts from reads PORT.
func (p *npmPackage) setPortOfEntry(n *node, words []string) {
	if len(words) > 0 && words[0] == "nest" {
		words = []string{"src/main.ts"}
	}
	for _, word := range words {
		if word == "." {
			word = cmp.Or(p.get("main").String(), "index.js")
		}
		name := beside(p.folder, word)
		if !slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts"}, path.Ext(name)) || !p.isFile(name) {
			continue
		}
		code, _ := p.readFile(p.path(name)) // it is only a hint
		if match := regexp.MustCompile(`\benv\.PORT\b(?:(?:, *10)?[ )!]*(?:\|\||\?\?)\s*["']?(\d{2,5})\b)?`).FindSubmatch(code); match != nil {
			fallback, _ := portRange(string(match[1]))
			p.setMainPort(n, p.freePort(cmp.Or(p.dotenvPort(p.folder), fallback, 3000)))
			return
		}
	}
	n.comment = "If it listens on $PORT, add ports = { http = 3000 }, and devctl waits until it does."
}
