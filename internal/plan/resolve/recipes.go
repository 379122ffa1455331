package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/sys/redact"
)

// RecipesOf lists the recipes that a task or service refers to, through the
// variables that win and its commands.
func (r *Resolver) RecipesOf(name string) []string {
	if len(r.config.Recipes) == 0 {
		return nil
	}
	e := r.begin(context.Background(), symbolic, Target{Name: name})
	_, _ = e.describe() // whatever is wrong, Check will say
	return config.Keys(e.recipes)
}

func (e *evaluation) recipeOutput(ref *config.Ref) (string, error) {
	if e.forHelper || e.node != nil && slices.Contains(e.config.Graph.Reach([]string{ref.Name}, nil), e.node.Name) {
		// Only a shared variable gets here: in a node's own, it would be a cycle.
		return "", unavailable{cause: fmt.Sprintf("%s can't be fetched before what it needs", ref.Text), fix: "set the variable on the nodes that use it"}
	}
	e.recipes[ref.Name], e.tainted = true, true
	switch e.mode {
	case symbolic:
		return ref.Text + e.definitionOf(ref.Name), nil
	case Preview:
		return redact.Mask, nil
	}
	outputs, err := e.Outputs(e.ctx, ref.Name)
	e.secrets = append(e.secrets, outputs[ref.Field])
	redact.Fetched(e.ctx, outputs[ref.Field])
	if err != nil {
		return "", FetchError{err}
	}
	return outputs[ref.Field], nil
}

// A FetchError is why a recipe gave no value.
type FetchError struct{ error }

func (e FetchError) Unwrap() error { return e.error }

// definitionOf is a recipe as it is written, with those that it refers to. In a
// digest, it makes a service stale whose token is from a recipe since edited.
func (r *Resolver) definitionOf(name string) string {
	var text strings.Builder
	for _, recipe := range r.recipesFor(name) {
		fmt.Fprintf(&text, "%q %q", []string{recipe.URL.Raw, recipe.Method, recipe.Body.Raw, recipe.Command.Script.Raw}, recipe.Outputs)
		for _, arg := range recipe.Command.Argv {
			fmt.Fprintf(&text, "%q", arg.Raw)
		}
		for _, table := range []map[string]config.Template{recipe.Headers, recipe.Form} {
			for _, key := range config.Keys(table) {
				fmt.Fprintf(&text, "%q=%q", key, table[key].Raw)
			}
			text.WriteByte(';')
		}
	}
	return text.String()
}

// recipesFor lists recipes, and all that they refer to, by name.
func (r *Resolver) recipesFor(names ...string) []*config.Recipe {
	reached := r.config.Graph.Reach(names, func(name string) bool { return r.config.Recipes[name] != nil })
	var found []*config.Recipe
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, reached)))) {
		if recipe := r.config.Recipes[name]; recipe != nil {
			found = append(found, recipe)
		}
	}
	return found
}

// Outputs fetches a recipe. Each is fetched once for the resolver unless it has
// a cache, whose expiry then decides.
func (r *Resolver) Outputs(ctx context.Context, name string) (map[string]string, error) {
	fetch := func() (map[string]string, error) {
		book, err := r.Book(name)
		if err != nil {
			return nil, err
		}
		return r.in.Fetch(ctx, book, name)
	}
	if r.config.Recipes[name].Cache != (config.RecipeCache{}) {
		return fetch()
	}
	return r.fetched.get(name, fetch)
}

// Book resolves recipes, and all that they refer to, short of fetching any.
func (r *Resolver) Book(names ...string) (recipes.Book, error) {
	book := recipes.Book{}
	for _, declared := range r.recipesFor(names...) {
		recipe, err := r.recipe(declared)
		if err != nil {
			return nil, err
		}
		book[declared.Name] = recipe
	}
	return book, nil
}

func (r *Resolver) recipe(declared *config.Recipe) (recipes.Recipe, error) {
	scope := declared.Place.Scope
	e, environment, err := r.begin(context.Background(), Preview, Target{}).beginHelper(scope)
	t := &texts{e: e, err: err}
	recipe := recipes.Recipe{
		Name: declared.Name, Method: declared.Method, Timeout: declared.Timeout,
		Outputs: declared.Outputs, Cache: recipes.Cache(declared.Cache),
		URL: t.one(declared.URL.Text), Body: t.one(declared.Body.Text),
		Headers: t.table(declared.Headers), Form: t.table(declared.Form),
	}
	if command := declared.Command; !command.IsZero() {
		script, _, err := e.moveInCommand(command)
		t.err = cmp.Or(t.err, err)
		recipe.Script, recipe.Dir, recipe.Env = script, scope.Dir, environment.Pairs
		for _, v := range environment.Variables {
			if v.declared {
				recipe.Settings = append(recipe.Settings, v.Name+"="+v.Value)
			}
		}
		recipe.ScriptValues = map[string]recipes.Text{}
		for ref := range command.Script.Refs() {
			recipe.ScriptValues[ref.Text] = t.one(config.Text{Parts: []config.Part{{Ref: ref}}})
		}
		for _, arg := range command.Argv {
			recipe.Argv = append(recipe.Argv, t.one(arg))
		}
	}
	return recipe, t.err
}

// texts resolves strings up to their recipes' outputs, keeping the first error.
type texts struct {
	e   *evaluation
	err error
}

func (t *texts) one(text config.Text) recipes.Text {
	var resolved recipes.Text
	before := ""
	for _, part := range text.Parts {
		switch {
		case t.err != nil:
			return nil
		case part.Ref != nil && part.Ref.Kind == config.RecipeRef:
			resolved = append(resolved, recipes.Part{Recipe: part.Ref.Name, Output: part.Ref.Field})
			continue
		}
		var value string
		value, t.err = t.e.part(text.Place, part, nil, before)
		before += value
		if part.Literal != "" {
			resolved = append(resolved, recipes.Part{Literal: value})
		} else {
			resolved = append(resolved, recipes.Part{Value: value})
		}
	}
	return resolved
}

func (t *texts) table(templates map[string]config.Template) map[string]recipes.Text {
	if len(templates) == 0 {
		return nil
	}
	resolved := make(map[string]recipes.Text, len(templates))
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		resolved[name] = t.one(templates[name].Text)
	}
	return resolved
}
