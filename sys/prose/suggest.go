// Package prose words the parts that many messages share: a count, a size, a short
// list, and the name that a user probably meant.
package prose

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

const longestWord = 128

// Hint returns `; did you mean "db"?` for the candidate nearest to word, or ""
// if none is near enough to be a slip.
func Hint(word string, candidates iter.Seq[string]) string {
	if question := Suggest(word, candidates); question != "" {
		return "; " + question
	}
	return ""
}

// Suggest is Hint's question alone, for an error's fix.
func Suggest(word string, candidates iter.Seq[string]) string {
	if best := Nearest(word, candidates); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return ""
}

// Nearest returns the candidate that Hint would name, or "".
func Nearest(word string, candidates iter.Seq[string]) string {
	typed := strings.ToLower(word)
	if typed == "" || len(typed) > longestWord {
		return ""
	}
	allowed := max(1, len(typed)/3)
	best, bestScore := "", allowed+2
	for candidate := range candidates {
		known := strings.ToLower(candidate)
		score := distance(typed, known, min(allowed, bestScore))
		if score > allowed {
			// A part of a longer name is worse than any slip, but better than nothing.
			if min(len(typed), len(known)) < 3 || !strings.Contains(known, typed) && !strings.HasPrefix(typed, known) {
				continue
			}
			score = allowed + 1
		}
		// Of two as near, "bd" is likelier to be "db" than "b".
		if cmp.Or(score-bestScore, lengthGap(typed, candidate)-lengthGap(typed, best), strings.Compare(candidate, best)) < 0 {
			best, bestScore = candidate, score
		}
	}
	return best
}

func lengthGap(a, b string) int { return max(len(a)-len(b), len(b)-len(a)) }

// distance counts the insertions, deletions, changes and swaps of neighbours
// that turn a into b. Past limit, it gives up and returns longestWord.
func distance(a, b string, limit int) int {
	if lengthGap(a, b) > limit || len(b) > longestWord {
		return longestWord
	}
	var rows [3][longestWord + 1]uint8
	older, old, row := rows[0][:len(b)+1], rows[1][:len(b)+1], rows[2][:len(b)+1]
	for j := range row {
		row[j] = uint8(j)
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = uint8(i + 1)
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		if int(slices.Min(row)) > limit {
			return longestWord
		}
	}
	return int(row[len(b)])
}
