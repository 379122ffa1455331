//go:build !linux

package fresh

// writes can't be counted here: no event says that a write has ended.
type writes struct{}

func observe(string, []Part) *writes  { return nil }
func (*writes) stop()                 {}
func (*writes) atMostOne(string) bool { return false }
