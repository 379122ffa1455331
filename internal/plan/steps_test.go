package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
)

// follows reports whether later can start only once earlier has ended.
func follows(p *plan.Plan, later, earlier string) bool {
	return later != earlier && p.Graph.Predecessors([]string{later})[earlier]
}

// expectOrder takes pairs such as "a < b", and "a | b" for two that may overlap.
func expectOrder(t *testing.T, p *plan.Plan, pairs ...string) {
	t.Helper()
	for _, pair := range pairs {
		words := strings.Fields(pair)
		a, b := words[0], words[2]
		if !p.Graph.Has(a) || !p.Graph.Has(b) || follows(p, b, a) != (words[1] == "<") || follows(p, a, b) {
			t.Errorf("want %s, but the waves are %q", pair, p.Graph.Waves())
		}
	}
}

const stepped = `
[vars]
version.command = "cat VERSION"

[tasks]
clean = "x"
gen = "x"
setup = "x"
lint = { dependencies = ["gen"], command = "x" }
test = { dependencies = ["gen"], command = "x" }
ci = { dependencies = ["setup"], steps = ["clean", ["lint", "test"], { command = "x" }] }
fresh.steps = ["clean", "lint"]
both.dependencies = ["fresh", "test"]
early.steps = ["gen", "fresh"]
twice.steps = ["clean", "gen", "clean"]
maybe = { dependencies = ["setup"], if = "x", steps = ["lint"] }
tidy = { steps = ["lint"], cleanup = "x" }
tag = { steps = ["clean"], command = "tag ${vars.version}" }
show = "echo ${vars.version}"
pair.dependencies = ["tag", "show"]
undone = { dependencies = ["test"], steps = ["clean", "gen"] }
`

func TestStepsOrderWhatTheyBringIn(t *testing.T) {
	resolver := load(t, stepped, "")
	for goal, pairs := range map[string][]string{
		"ci":    {"setup < clean", "clean < gen", "gen < lint", "lint | test", "lint < ci#3", "test < ci#3", "ci#3 < ci"},
		"both":  {"clean < gen", "lint | test"},
		"early": {"gen < clean", "clean < lint"}, // gen gives way
		"maybe": {"setup < maybe#if", "maybe#if < gen"},
		"tidy":  {"tidy#start < gen"},
		"tag":   {"clean < ${vars.version}", "${vars.version} < tag"},
		"pair":  {"clean | ${vars.version}", "clean | show"},
	} {
		t.Run(goal, func(t *testing.T) { expectOrder(t, build(t, resolver, goal), pairs...) })
	}
}

func TestContradictingStepsShowTheCycle(t *testing.T) {
	_, err := plan.New(t.Context(), load(t, stepped, ""), plan.Request{Groups: [][]plan.Goal{{{Name: "twice"}}}})
	if problems := config.ProblemsIn(err); len(problems) != 1 || problems[0].Line != 15 || !strings.Contains(problems[0].Cause, "clean -> gen -> clean") {
		t.Errorf("got %v", err)
	}
}

func TestAStepThatADependencyHasRunAlreadyIsAContradiction(t *testing.T) {
	_, err := plan.New(t.Context(), load(t, stepped, ""), plan.Request{Groups: [][]plan.Goal{{{Name: "undone"}}}})
	if err == nil || !strings.Contains(err.Error(), "orders contradict") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWhatAConditionAloneBringsInIsConditional(t *testing.T) {
	resolver := load(t, stepped, "")
	expect(t, "conditional", config.Keys(build(t, resolver, "maybe").Conditional), "gen", "lint")
	expect(t, "conditional", config.Keys(build(t, resolver, "maybe", "test").Conditional), "lint")
}

func TestNoDependenciesKeepsTheSteps(t *testing.T) {
	p, err := plan.New(t.Context(), load(t, stepped, ""), plan.Request{Groups: [][]plan.Goal{{{Name: "ci"}}}, NoDependencies: true})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "the nodes", p.Graph.Names(), "clean", "lint", "test", "ci#3", "ci")
}

func TestWideStepsNeedNoEdgeForEachPair(t *testing.T) {
	const width = 100
	text := "[tasks]\nall.steps = ['a-*', 'b-*']\n"
	for i := range width {
		text += fmt.Sprintf("a-%d = 'x'\nb-%[1]d = 'x'\n", i)
	}
	p := build(t, load(t, text, ""), "all")
	expectOrder(t, p, "a-0 < b-99", "a-99 < b-0", "b-0 | b-1")
	edges := 0
	for _, name := range p.Graph.Names() {
		edges += len(p.Graph.Edges(name))
	}
	if edges > 4*width {
		t.Errorf("the plan has %d edges", edges)
	}
}

// A model is a random config. Each task refers only to earlier ones, and the last is the goal.
type model struct {
	dependencies map[string][]string
	steps        map[string][][]string
	needs        graph.Graph
	text, goal   string
}

func newModel(random *rand.Rand) *model {
	m := &model{dependencies: map[string][]string{}, steps: map[string][][]string{}, text: "[tasks]\n"}
	quote := func(names []string) string { return strings.ReplaceAll(fmt.Sprintf("%q", names), " ", ", ") }
	for i := range 12 {
		name, unused := fmt.Sprint("t", i), random.Perm(i)
		pick := func(n int) (names []string) {
			for ; n > 0 && len(unused) > 0; n, unused = n-1, unused[1:] {
				names = append(names, fmt.Sprint("t", unused[0]))
				m.needs.Add(name, graph.Edge{To: names[len(names)-1]})
			}
			return names
		}
		m.needs.Add(name)
		m.dependencies[name] = pick(random.IntN(2))
		var steps []string
		for n := 2 + random.IntN(2); n > 0 && len(unused) > 0 && (i == 11 || i%4 == 2); n-- {
			step := pick(1 + random.IntN(2))
			m.steps[name], steps = append(m.steps[name], step), append(steps, quote(step))
		}
		m.text += fmt.Sprintf("%s = { command = 'x', dependencies = %s, steps = [%s] }\n", name, quote(m.dependencies[name]), strings.Join(steps, ", "))
		m.goal = name
	}
	return m
}

// demands gives the orders that the manual promises, as pairs of a node and one before
// it: each step, and what only it brings in, follows all that its task has before it.
func (m *model) demands() (pairs [][2]string) {
	closure := func(names ...string) []string { return slices.Concat(names, m.needs.Reach(names, nil)) }
	for _, owner := range closure(m.goal) {
		earlier, needed := m.dependencies[owner], closure(m.dependencies[owner]...)
		for _, step := range m.steps[owner] {
			without := graph.Closure([]string{m.goal}, func(name string) ([]graph.Edge, bool) {
				return slices.DeleteFunc(slices.Clone(m.needs.Edges(name)), func(e graph.Edge) bool { return name == owner && slices.Contains(step, e.To) }), true
			})
			for _, node := range closure(step...) {
				if !slices.Contains(needed, node) && (slices.Contains(step, node) || !without.Has(node)) {
					for _, before := range earlier {
						pairs = append(pairs, [2]string{node, before})
					}
				}
			}
			for _, node := range step {
				for _, before := range earlier {
					if slices.Contains(needed, node) && !slices.Contains(needed, before) {
						pairs = append(pairs, [2]string{node, before})
					}
				}
			}
			earlier = slices.Concat(earlier, step)
		}
	}
	return pairs
}

// A plan meets every demand, and is refused only if no order could.
func TestStepsAgainstAModel(t *testing.T) {
	var planned, refused int
	for seed := range uint64(400) {
		m := newModel(rand.New(rand.NewPCG(seed, 14)))
		demanded := graph.Closure([]string{m.goal}, func(name string) ([]graph.Edge, bool) { return m.needs.Edges(name), true })
		for _, pair := range m.demands() {
			demanded.Add(pair[0], graph.Edge{To: pair[1]})
		}
		p, err := plan.New(t.Context(), load(t, m.text, ""), plan.Request{Groups: [][]plan.Goal{{{Name: m.goal}}}})
		if possible := len(demanded.Cycles()) == 0; possible != (err == nil) {
			t.Fatalf("seed %d: possible is %v, but the error is %v\n%s", seed, possible, err, m.text)
		} else if err != nil {
			refused++
			continue
		}
		planned++
		expect(t, "the nodes", p.Graph.Names(), demanded.Names()...)
		if cycles := p.Graph.Cycles(); len(cycles) > 0 {
			t.Fatalf("seed %d: the plan has the cycle %q\n%s", seed, cycles[0], m.text)
		}
		for _, pair := range m.demands() {
			if !follows(p, pair[0], pair[1]) {
				t.Fatalf("seed %d: %s doesn't follow %s\n%s", seed, pair[0], pair[1], m.text)
			}
		}
	}
	if planned < 40 || refused < 40 {
		t.Errorf("%d were planned and %d refused, which tests too little", planned, refused)
	}
}
