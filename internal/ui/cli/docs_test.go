package cli

import (
	"os"
	"strings"
	"testing"

	"devctl/shell"
)

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range commands() {
		_, section, found := strings.Cut(string(manual), "\n### "+c.name+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		if !found {
			t.Errorf("no section for %s", c.name)
		}
		for _, flag := range c.flags {
			if name := "--" + flag.Names()[0]; !strings.Contains(section, name) {
				t.Errorf("the section for %s lacks %s", c.name, name)
			}
		}
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	all := commands()
	for _, c := range all {
		if len(c.examples) == 0 {
			t.Errorf("%s has no example", c.name)
		}
		for _, example := range c.examples {
			args, err := shell.Command{Script: example}.Expand(nil)
			if err != nil || args[0] != "devctl" {
				continue // a pipeline, or the like
			}
			l, err := splitLine(all, args[1:])
			if err == nil {
				err = l.checkOperands()
			}
			if err != nil || l.command != c {
				t.Errorf("%s: %v", example, err)
			}
		}
	}
}
