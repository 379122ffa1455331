package check

import (
	"slices"

	"devctl/internal/config"
	"devctl/sys/env"
)

// dotenvWarnings lists, in reading order, the values in dotenv files that are unlikely to
// be what was meant. caller is the environment that they may use.
func dotenvWarnings(cfg *config.Config, profile string, caller env.List) config.Problems {
	paths := dotenvPaths(cfg, profile)
	files, inFiles := map[string]config.Dotenv{}, map[string]bool{}
	for _, path := range paths {
		if _, read := files[path]; read {
			continue
		}
		files[path], _ = cfg.Dotenv(path) // that is an error wherever it is used
		for name := range files[path].Own() {
			inFiles[name] = true
		}
	}
	var problems config.Problems
	for _, file := range files {
		problems = append(problems, file.Doubts(func(name string) bool {
			_, set := caller.Lookup(name)
			return set || inFiles[name]
		})...)
	}
	return problems.Sorted()
}

// dotenvPaths lists the dotenv files of every scope and node, which need not exist.
func dotenvPaths(cfg *config.Config, profile string) []string {
	var paths []string
	for _, scope := range cfg.Scopes {
		paths = append(paths, scope.DotenvFiles(profile)...)
	}
	for _, names := range [][]string{config.Keys(cfg.Tasks), config.Keys(cfg.Services)} {
		for _, name := range names {
			node := cfg.Node(name)
			paths = append(paths, node.Place.Scope.AbsAll(node.EnvFiles)...)
		}
	}
	return paths
}

// noteBorrowed tells of the dotenv files that a worktree reads from the main checkout.
func (r *Report) noteBorrowed(cfg *config.Config, profile string) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(dotenvPaths(cfg, profile)))) {
		if source := cfg.DotenvSource(path); source != path {
			r.Findings = append(r.Findings, Finding{Check: Config, Status: OK, Message: "this worktree has no " + cfg.Display(path) + ", so it reads the main checkout's, " + source})
		}
	}
}
