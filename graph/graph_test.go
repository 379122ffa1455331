package graph

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// parse reads "a: b ~c ?d; b": a needs b, needs c started, and comes after d.
func parse(text string) *Graph {
	g := &Graph{}
	for node := range strings.SplitSeq(text, ";") {
		name, targets, _ := strings.Cut(node, ":")
		var edges []Edge
		for target := range strings.FieldsSeq(targets) {
			edges = append(edges, Edge{strings.TrimLeft(target, "~?"), map[byte]EdgeKind{'~': NeedsStarted, '?': After}[target[0]]})
		}
		g.Add(strings.TrimSpace(name), edges...)
	}
	return g
}

func want[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s is %s, want %s", what, text, want)
	}
}

// randomGraph has no cycle, and its nodes are added in no useful order.
func randomGraph(r *rand.Rand, kinds ...EdgeKind) *Graph {
	g, density := &Graph{}, r.Float64()
	for _, i := range r.Perm(1 + r.IntN(10)) {
		g.Add(strconv.Itoa(i))
		for j := range i {
			if r.Float64() < density {
				g.Add(strconv.Itoa(i), Edge{strconv.Itoa(j), kinds[r.IntN(len(kinds))]})
			}
		}
	}
	return g
}

// follows says, by brute force, whether edges of any kind lead from a to b.
func follows(g *Graph, a, b string) bool {
	return slices.ContainsFunc(g.Edges(a), func(e Edge) bool { return e.To == b || follows(g, e.To, b) })
}

func TestClosure(t *testing.T) {
	all := parse("web: api assets; api: db ~cache build; assets: build ?lint; db: disk; disk; cache; build; lint; other")
	for _, c := range []struct{ goals, clipped, names, waves string }{
		{"web", "", "[disk db cache build api assets web]", "[[build cache disk] [assets db] [api] [web]]"},
		{"web", "api", "[build assets web]", "[[build] [assets] [web]]"},
		{"web db", "api", "[build assets web disk db]", "[[build disk] [assets db] [web]]"},
		{"assets lint assets", "", "[build assets lint]", "[[build lint] [assets]]"},
		{"web", "web", "[]", "[]"},
	} {
		asked := map[string]bool{}
		g := Closure(strings.Fields(c.goals), func(name string) ([]Edge, bool) {
			if asked[name] {
				t.Errorf("asked about %s twice", name)
			}
			asked[name] = true
			return all.Edges(name), name != c.clipped
		})
		want(t, "the closure of "+c.goals, g.Names(), c.names)
		want(t, "the waves of "+c.goals, g.Waves(), c.waves)
	}
}

func TestReach(t *testing.T) {
	g := parse("a: b ?x absent; b: ~c d; c: d e; d; e; x")
	want(t, "all", g.Reach([]string{"a"}, nil), "[b c d e]")
	want(t, "not through c", g.Reach([]string{"a"}, func(name string) bool { return name != "c" }), "[b c d]")
	want(t, "from two", g.Reach([]string{"b", "c"}, nil), "[c d e]")
	want(t, "the dependents", g.Reverse().Reach([]string{"e", "x"}, nil), "[c b a]")
}

func TestReverse(t *testing.T) {
	g := parse("db; api: ~db absent; web: api ?db").Reverse()
	want(t, "the order", g.Names(), "[web api db]")
	if got := g.Edges("db"); !slices.Equal(got, []Edge{{"api", Needs}, {"web", After}}) {
		t.Errorf("db's edges are %v", got)
	}
}

func TestCycles(t *testing.T) {
	for text, cycles := range map[string]string{
		"a: b c; b: d; c: d; d: absent": "[]",
		"a: a":                          "[[a a]]",
		"in: a; a: b; b: ~c; c: ?a":     "[[a b c a]]",
		"a: b c; b: a c; c: a b":        "[[a b a]]",
		"a: b c; b: a; c: d; d: c a":    "[[a b a] [c d c]]",
		"a: b c; b: b; c: a":            "[[b b] [a c a]]",
	} {
		want(t, text, parse(text).Cycles(), cycles)
	}
}

func TestCyclesAreRealAndNeverMissed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		g := randomGraph(r, Needs, After)
		from, to := g.names[r.IntN(len(g.names))], g.names[r.IntN(len(g.names))]
		loops := from == to || follows(g, to, from)
		g.Add(from, Edge{To: to})
		cycles := g.Cycles()
		if len(cycles) > 0 != loops {
			t.Fatalf("%v has the cycles %v", g.edges, cycles)
		}
		for _, cycle := range cycles {
			for i, name := range cycle[1:] {
				if cycle[0] != cycle[len(cycle)-1] || !slices.ContainsFunc(g.Edges(cycle[i]), func(e Edge) bool { return e.To == name }) {
					t.Fatalf("%v is no cycle of %v", cycle, g.edges)
				}
			}
		}
	}
}

func TestAloneAgreesWithBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		g, counted := randomGraph(r, Needs, After), map[string]bool{}
		for _, name := range g.names {
			counted[name] = r.IntN(4) > 0
		}
		alone := g.Alone(func(name string) bool { return counted[name] })
		for _, a := range g.names {
			overlaps := func(b string) bool { return counted[b] && a != b && !follows(g, a, b) && !follows(g, b, a) }
			if alone[a] != (counted[a] && !slices.ContainsFunc(g.names, overlaps)) {
				t.Fatalf("alone[%s] is %v in %v, counting %v", a, alone[a], g.edges, counted)
			}
		}
	}
}

func TestSequence(t *testing.T) {
	for _, c := range []struct {
		text   string
		groups [][]string
		waves  string
	}{
		{"clean; build: gen; gen", [][]string{{"clean"}, {"build"}}, "[[clean] [gen] [build]]"},
		{"a: shared; b: shared own; shared; own", [][]string{{"a"}, {"b"}}, "[[shared] [a] [own] [b]]"},
		{"test: build; build; last", [][]string{{"test"}, {"build"}, {"last"}}, "[[build] [test] [last]]"},
		{"a: ?b; b", [][]string{{"a"}, {"b"}}, "[[b] [a]]"},
		{"a; b; c", [][]string{{"a", "b"}, {"absent"}, {"c"}}, "[[a b] [c]]"},
	} {
		g := parse(c.text)
		g.Sequence(c.groups)
		want(t, c.text, g.Waves(), c.waves)
	}
}

func TestSequenceOrdersEveryGoalWithoutACycle(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		g := randomGraph(r, Needs, After)
		var groups [][]string
		var pairs [][2]string // a goal, and an earlier one that it must come after
		var earlier []string
		for range 4 {
			goal := g.names[r.IntN(len(g.names))]
			if !slices.ContainsFunc(earlier, func(e string) bool { return e == goal || follows(g, e, goal) }) {
				for _, e := range earlier {
					pairs = append(pairs, [2]string{goal, e})
				}
			}
			groups, earlier = append(groups, []string{goal}), append(earlier, goal)
		}
		g.Sequence(groups)
		if len(g.Cycles()) > 0 {
			t.Fatalf("%v made a cycle in %v", groups, g.edges)
		}
		for _, pair := range pairs {
			if !follows(g, pair[0], pair[1]) {
				t.Fatalf("with %v, %s doesn't follow %s in %v", groups, pair[0], pair[1], g.edges)
			}
		}
	}
}

// shapes give the nodes that node i needs.
var shapes = map[string]func(i int) []int{
	"chain":    func(i int) []int { return []int{i - 1} },
	"star":     func(int) []int { return []int{0} },
	"diamonds": func(i int) []int { return []int{i/2*2 - 1, i/2*2 - 2} },
}

// exercise puts a graph of n nodes through everything, with each node a goal.
func exercise(t testing.TB, shape func(int) []int, n int) {
	var goals []string
	var groups [][]string
	for i := range n {
		goals, groups = append(goals, strconv.Itoa(n-1-i)), append(groups, []string{strconv.Itoa(i)})
	}
	g := Closure(goals, func(name string) (edges []Edge, _ bool) {
		i, _ := strconv.Atoi(name)
		for _, to := range shape(i) {
			if 0 <= to && to < i {
				edges = append(edges, Edge{To: strconv.Itoa(to)})
			}
		}
		return edges, true
	})
	outcomes := g.Walk(context.Background(), Walker{Visit: func(context.Context, string, func()) error { return nil }})
	dependents := g.Reverse().Reach([]string{"0"}, nil)
	g.Sequence(groups)
	alone := g.Alone(func(string) bool { return true })
	if len(outcomes) != n || !outcomes[goals[0]].Succeeded || len(dependents) < n-2 || len(g.Cycles()) > 0 || len(g.Waves()) != n || len(alone) != n {
		t.Fatalf("of %d nodes, %d were walked, %d need the first and %d are alone", n, len(outcomes), len(dependents), len(alone))
	}
}

func TestMemoryGrowsLinearly(t *testing.T) {
	for name, shape := range shapes {
		perNode := func(n int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			exercise(t, shape, n)
			runtime.ReadMemStats(&after)
			return (after.TotalAlloc - before.TotalAlloc) / uint64(n)
		}
		if small, large := perNode(5_000), perNode(50_000); large > 3*small {
			t.Errorf("%s: %d bytes a node for 5,000 nodes, but %d for 50,000", name, small, large)
		}
	}
}

func BenchmarkGrowth(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{5_000, 50_000} {
			b.Run(fmt.Sprint(name, n), func(b *testing.B) {
				for b.Loop() {
					exercise(b, shape, n)
				}
			})
		}
	}
}
