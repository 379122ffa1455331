package resolve

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsTheToolchainVariables(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/tasks.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(toolchainVariables) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/tasks.md lacks %s", name)
		}
	}
}
