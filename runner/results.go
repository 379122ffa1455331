package runner

import (
	"crypto/sha256"
	"fmt"

	"devctl/graph"
	"devctl/runner/fresh"
)

// A result is what a node's dependents see of it.
type result struct {
	hash    string
	pending string // in a dry run: the task that would have run first, making hash a guess
	// made holds the tasks whose outputs hash covers.
	made []*fresh.Verdict
}

// dependencyInputs gives what a node's fingerprint covers of its dependencies.
func (r *Runner) dependencyInputs(name string) (inputs map[string]string, pending string) {
	inputs = map[string]string{}
	for _, edge := range r.Graph.Edges(name) {
		if edge.Kind != graph.After {
			result := r.result(edge.To)
			if inputs["dependency "+edge.To] = result.hash; pending == "" {
				pending = result.pending
			}
		}
	}
	return inputs, pending
}

// madeFor lists, once each, the tasks whose outputs a node's fingerprint covers.
func (r *Runner) madeFor(name string) []*fresh.Verdict {
	var made []*fresh.Verdict
	seen := map[*fresh.Verdict]bool{}
	for _, edge := range r.Graph.Edges(name) {
		for _, verdict := range r.result(edge.To).made {
			if edge.Kind != graph.After && !seen[verdict] {
				made, seen[verdict] = append(made, verdict), true
			}
		}
	}
	return made
}

func (r *Runner) result(name string) result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.results[name]
}

func (r *Runner) setResult(name string, value result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results[name] = value
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}
