package coreutils

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// The statuses of jq, beside 2 for bad usage or input.
const (
	jqFalse      = 1 // under -e
	jqBadFilter  = 3
	jqNoOutput   = 4 // under -e
	jqRunFailure = 5
)

// A jsonValue is what gojq works on: nil, a bool, a number, a string, a slice or a map.
type jsonValue = any

// A jqRun is one filter at work on its inputs.
type jqRun struct {
	*invocation
	order   *keyOrder
	printer jsonPrinter
	inputs  *jqInputs
	verdict int // the status that -e gives
}

func jq(inv *invocation) {
	r := &jqRun{invocation: inv, order: newKeyOrder(), verdict: jqNoOutput}
	r.printer = jsonPrinter{order: r.order, indent: r.indentation(), sorted: inv.has("sort-keys")}
	filter, files := r.filter(), inv.operands
	if inv.has("args", "jsonargs") {
		files = nil
	}
	variables := r.variables()
	if inv.status != 0 {
		return
	}
	r.inputs = newJQInputs(inv, files, r.order)
	defer r.inputs.close()
	names := slices.Sorted(maps.Keys(variables))
	code, err := r.compile(filter, names)
	if err != nil {
		inv.warn("cannot read the filter '%s': %s", filter, err)
		inv.status = jqBadFilter
		return
	}
	var values []jsonValue
	for _, name := range names {
		values = append(values, variables[name])
	}
	r.order.keep()
	if inv.has("null-input") {
		r.apply(code, nil, values)
	} else {
		for value, ok := r.inputs.Next(); ok && r.apply(code, value, values); value, ok = r.inputs.Next() {
			r.order.forget()
		}
	}
	if inv.status == 0 && inv.has("exit-status") {
		inv.status = r.verdict
	}
}

func (r *jqRun) indentation() string {
	switch r.last("compact-output", "tab", "indent").name {
	case "compact-output":
		return ""
	case "tab":
		return "\t"
	}
	const most = 7
	width := r.number("indent", 2)
	if width > most {
		r.fail("--indent takes at most %d", most)
	}
	return strings.Repeat(" ", min(max(width, 0), most))
}

func (r *jqRun) filter() string {
	switch given := r.last("filter", "from-file"); given.name {
	case "filter":
		return given.value
	case "from-file":
		return r.contents(given.value)
	}
	return "."
}

func (inv *invocation) contents(name string) string {
	var text strings.Builder
	inv.read(name, func(in *input) error {
		_, err := io.Copy(&text, in)
		return err
	})
	return text.String()
}

// variables are those of --arg and its kin, and $ARGS.
func (r *jqRun) variables() map[string]jsonValue {
	parse := func(text string) []jsonValue {
		values, err := decodeAll(text, r.order)
		if err != nil {
			r.fail("invalid JSON in an argument: %s", err)
		}
		return values
	}
	parseOne := func(text string) jsonValue {
		values := parse(text)
		if len(values) != 1 && r.status == 0 {
			r.fail("an argument holds %d JSON values, not one", len(values))
		}
		return append(values, nil)[0]
	}
	variables, named, positional := map[string]jsonValue{}, map[string]jsonValue{}, []jsonValue{}
	for _, given := range r.options {
		name, text, _ := strings.Cut(given.value, pairSeparator)
		switch given.name {
		case "arg":
			named[name] = text
		case "argjson":
			named[name] = parseOne(text)
		case "rawfile":
			named[name] = r.contents(text)
		case "slurpfile":
			named[name] = parse(r.contents(text))
		default:
			continue
		}
		variables["$"+name] = named[name]
	}
	for _, text := range r.operands {
		switch r.last("args", "jsonargs").name {
		case "args":
			positional = append(positional, text)
		case "jsonargs":
			positional = append(positional, parseOne(text))
		}
	}
	variables["$ARGS"] = map[string]jsonValue{"named": named, "positional": positional}
	return variables
}

func (r *jqRun) compile(filter string, variables []string) (*gojq.Code, error) {
	query, err := r.order.parse(filter)
	if err != nil {
		return nil, err
	}
	compact := jsonPrinter{order: r.order}
	return gojq.Compile(query,
		gojq.WithVariables(variables),
		gojq.WithInputIter(r.inputs),
		gojq.WithEnvironLoader(func() []string { return r.Env }),
		gojq.WithFunction("_ordered_keys", 0, 0, func(value jsonValue, _ []jsonValue) jsonValue { return r.order.keysValue(value) }),
		gojq.WithFunction("_in_order", 1, 1, func(value jsonValue, args []jsonValue) jsonValue { return r.order.inOrder(value, args[0]) }),
		gojq.WithFunction("_ordered_json", 0, 0, func(value jsonValue, _ []jsonValue) jsonValue { return string(compact.text(value, nil)) }),
		gojq.WithFunction("debug", 0, 0, func(value jsonValue, _ []jsonValue) jsonValue {
			fmt.Fprintf(r.Stderr, "%s\n", compact.text([]jsonValue{"DEBUG:", value}, nil))
			return value
		}),
	)
}

// apply prints what the filter makes of one input, and reports whether to go on to the next.
func (r *jqRun) apply(code *gojq.Code, input jsonValue, variables []jsonValue) bool {
	raw, joined := r.has("raw-output", "join-output"), r.has("join-output")
	results := code.RunWithContext(r.ctx, input, variables...)
	for result, ok := results.Next(); ok; result, ok = results.Next() {
		if err, failed := result.(error); failed {
			return r.report(err)
		}
		r.verdict = 0
		if result == nil || result == false {
			r.verdict = jqFalse
		}
		if text, isText := result.(string); isText && raw {
			r.print(text)
		} else {
			r.write(r.printer.text(result, input))
		}
		if !joined {
			r.print("\n")
		}
	}
	return true
}

func (r *jqRun) report(err error) (goOn bool) {
	halt, halted := errors.AsType[*gojq.HaltError](err)
	if !halted {
		r.warn("error: %s", strings.TrimPrefix(err.Error(), "error: "))
		r.status = jqRunFailure
		return !r.stopped()
	}
	r.flush()
	if text, isText := halt.Value().(string); isText {
		fmt.Fprint(r.Stderr, text)
	} else if halt.Value() != nil {
		fmt.Fprintf(r.Stderr, "%s\n", jsonPrinter{order: r.order}.text(halt.Value(), nil))
	}
	r.status, r.verdict = max(r.status, int(min(uint(halt.ExitCode()), 255))), 0
	return false
}
