package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// prose gives a page's lines, with those of its fenced blocks left empty.
func prose(t *testing.T, page string) []string {
	text, err := os.ReadFile(page)
	testenv.Must(t, err)
	lines, fenced := strings.Split(string(text), "\n"), false
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		if fenced {
			lines[i] = ""
		}
	}
	return lines
}

// anchors gives those that GitHub makes of a page's headings.
func anchors(t *testing.T, page string) (all []string) {
	heading, dropped := regexp.MustCompile(`^#+ (.*)`), regexp.MustCompile(`\]\(.*?\)|[^\pL\pN _-]`)
	for _, line := range prose(t, page) {
		match := heading.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		name := strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := name
		for n := 1; slices.Contains(all, anchor); n++ {
			anchor = name + "-" + strconv.Itoa(n)
		}
		all = append(all, anchor)
	}
	return all
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	code, link := regexp.MustCompile("`[^`]*`"), regexp.MustCompile(`\]\(([^)\s]+)\)`)
	var pages []string
	for _, pattern := range []string{"*.md", "*/*.md", "examples/*/*.md"} {
		found, _ := filepath.Glob(pattern)
		pages = append(pages, found...)
	}
	linked := map[string]bool{}
	for _, page := range pages {
		for i, line := range prose(t, page) {
			for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(line, ""), -1) {
				if strings.Contains(match[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(match[1], "#")
				target := page
				if file != "" {
					target = filepath.Join(filepath.Dir(page), file)
				}
				linked[target] = linked[target] || page == "README.md"
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s:%d: %v", page, i+1, err)
				} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
					t.Errorf("%s:%d: %s has no heading for #%s", page, i+1, target, anchor)
				}
			}
		}
	}
	for _, page := range pages {
		if filepath.Dir(page) == "docs" && !linked[page] {
			t.Errorf("README.md doesn't link to %s", page)
		}
	}
}
