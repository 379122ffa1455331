package imports

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/sys/redact"
)

const projectVariable = "COMPOSE_PROJECT_NAME"

// variables are those that a Compose file may use: the caller's, over those of .env.
type variables struct {
	caller func(name string) (string, bool)
	dotenv map[string]string
}

func (v variables) lookup(name string) (string, bool) {
	if value, set := v.caller(name); set && (value != "" || name != projectVariable) {
		return value, true
	}
	value, set := v.dotenv[name]
	return value, set
}

func (v variables) get(name string) string {
	value, _ := v.lookup(name)
	return value
}

// places spells the variables that begin paths in a way that holds on any machine.
func places() map[string]string { return map[string]string{"PWD": ".", "HOME": "~"} }

// lookupIn is the lookup of vars, with PWD where Compose would be run, since devctl may be run below it.
func (c *compose) lookupIn(vars variables) func(name string) (string, bool) {
	return func(name string) (string, bool) {
		if place := places()[name]; place != "" && c.request.saved {
			return place, true
		} else if name == "PWD" {
			return filepath.ToSlash(c.dir), true
		}
		value, set := vars.lookup(name)
		c.secrets = append(c.secrets, redact.SecretsIn([]string{name + "=" + value})...)
		return value, set
	}
}

// withDotenv gives vars the values of some dotenv files, later winning.
func (c *compose) withDotenv(vars variables, names ...string) (variables, error) {
	vars.dotenv = map[string]string{}
	for _, name := range names {
		file, err := c.dotenvFile(name)
		if err != nil {
			return vars, err
		}
		values, err := file.Values(c.lookupIn(vars))
		if err != nil {
			return vars, err
		}
		maps.Copy(vars.dotenv, values)
	}
	return vars, nil
}

// filled copies a value with its variables filled in. Its text is still a phrase, in which $$ is a dollar sign.
func (c *compose) filled(v *value, vars variables) *value {
	whole := *v
	whole.items = make([]*value, 0, len(v.items))
	for _, item := range v.items {
		if strings.HasPrefix(item.key, "x-") && v == c.loaded[v.file] {
			continue // it counts only where an alias puts it
		}
		item = c.filled(item, vars)
		if item.plain && item.tag == "" && v.is(mapping) && slices.Contains([]string{"environment", "args", "labels"}, v.key) {
			item.text = respelled(item.text)
		}
		whole.items = append(whole.items, item)
	}
	if c.request.saved || !strings.Contains(v.text, "$") {
		return &whole
	}
	text, flaw := parsePhrase(v.text).interpolate(c.lookupIn(vars), func(name string) {
		if len(c.unset) < maxItems && !slices.Contains(c.unset, name) {
			c.unset = append(c.unset, name)
		}
	})
	if flaw != nil {
		c.flaws[v.origin] = *flaw
	}
	whole.text, whole.plain = strings.ReplaceAll(text, "$", "$$"), false
	return &whole
}

// respelled gives an unquoted scalar as Compose passes it on, having read it as a
// number, a boolean or a time: 1.10 is 1.1.
func respelled(text string) string {
	if slices.Contains([]string{"True", "TRUE", "False", "FALSE"}, text) {
		return strings.ToLower(text)
	} else if strings.IndexAny(text, "+-.0123456789") != 0 {
		return text
	}
	for _, layout := range []string{"2006-1-2", "2006-1-2T15:4:5.999999999Z07:00", "2006-1-2 15:4:5.999999999"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.String()
		}
	}
	digits := strings.ReplaceAll(text, "_", "")
	if number, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return strconv.FormatInt(number, 10)
	} else if number, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return strconv.FormatUint(number, 10)
	} else if number, err := strconv.ParseFloat(digits, 64); err == nil && strings.Trim(digits, "+-.0123456789eE") == "" {
		return fmt.Sprint(number)
	}
	return text
}
