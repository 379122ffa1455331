package prose

import "fmt"

// Count is a number with its noun, as in "1 task" and "2 tasks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
