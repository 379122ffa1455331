package slots

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// longestLabel is DNS's limit, less room for a number that tells two apart.
const longestLabel = 56

// A Name is a stack's place in host names. Both parts are DNS labels, and no two
// stacks of a home have the same Name.
type Name struct {
	Label   string `json:"label"`
	Project string `json:"project"`
}

// String gives LABEL.PROJECT.
func (n Name) String() string { return n.Label + "." + n.Project }

// dnsLabel keeps a text's runs of ASCII letters and digits. It may return "".
func dnsLabel(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	label := strings.Join(words, "-")
	return strings.TrimSuffix(label[:min(len(label), longestLabel)], "-")
}

// PeekName returns what TakeName would, but writes nothing.
func (s Stack) PeekName(project string) (Name, error) {
	rec, _, err := s.loadRecord()
	if err != nil {
		return Name{}, err
	}
	return s.chooseName(rec.Name, project)
}

// TakeName gives the stack a name, unless it has one. So does Claim. It keeps that
// until Forget, and its label too if it joins a project in which that is free.
func (s Stack) TakeName(project string) (Name, error) {
	if rec, _, _ := s.loadRecord(); rec.Name.Project == projectLabel(project) {
		return rec.Name, nil
	}
	unlock, err := lockRegistry(s.Home)
	if err != nil {
		return Name{}, err
	}
	defer unlock()
	rec, _, err := s.loadRecord()
	if err != nil {
		return Name{}, err
	}
	rec.Name, err = s.chooseName(rec.Name, project)
	if err == nil {
		err = s.saveRecord(rec)
	}
	if err != nil {
		return Name{}, fmt.Errorf("cannot record the stack's label: %w", err)
	}
	return rec.Name, nil
}

func projectLabel(project string) string { return cmp.Or(dnsLabel(project), "project") }

func (s Stack) chooseName(current Name, project string) (Name, error) {
	project = projectLabel(project)
	if current.Project == project {
		return current, nil
	}
	records, err := loadRecords(s.Home)
	if err != nil {
		return Name{}, err
	}
	taken := map[string]bool{"": true}
	for id, rec := range records {
		if id != s.ID && rec.Name.Project == project {
			taken[rec.Name.Label] = true
		}
	}
	top, _ := findGit(s.Root)
	folder := filepath.Base(cmp.Or(top, s.Root))
	if s.Instance != defaultInstance {
		folder = dnsLabel(folder)
		folder = folder[:min(len(folder), longestLabel-len(s.Instance)-1)] + "-" + s.Instance
	}
	byFolder := cmp.Or(dnsLabel(folder), "stack")
	candidates := []string{current.Label, dnsLabel(s.Instance), byFolder}
	if Inspect(s.Root).Linked {
		candidates, taken[defaultInstance] = []string{current.Label, byFolder}, true
	}
	for n := 2; ; n++ {
		for _, label := range candidates {
			if !taken[label] {
				return Name{label, project}, nil
			}
		}
		candidates = []string{byFolder + "-" + strconv.Itoa(n)}
	}
}

// Find returns the stack whose Name is written as name.
func Find(home, name string) (stack Stack, found bool, err error) {
	records, err := loadRecords(home)
	for id, rec := range records {
		if rec.Name.Label != "" && rec.Name.String() == name {
			return rec.stack(home, id), true, nil
		}
	}
	return Stack{}, false, err
}
