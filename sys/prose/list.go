package prose

import (
	"fmt"
	"strings"
)

// List joins names with commas. Past most of them, the rest are counted:
// "a, b and 3 more".
func List(names []string, most int) string {
	shown := min(most, len(names))
	return strings.Join(names[:shown], ", ") + More(len(names)-shown)
}

// More returns " and 3 more", or "" if there are no more.
func More(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}
