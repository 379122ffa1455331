package check

import (
	"devctl/internal/config"
	"devctl/sys/env"
)

// dotenvWarnings lists, in reading order, the values in dotenv files that are unlikely to
// be what was meant. caller is the environment that they may use.
func dotenvWarnings(cfg *config.Config, profile string, caller env.List) config.Problems {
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
