package servers

import (
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

func TestALongStopSaysWhatItWaitsFor(t *testing.T) {
	p, ask := newRedis(t, "", "--rdb-key-save-delay 600000000", "true")
	p.OK("up")
	ask("set", "key", "value")
	all := p.Processes()
	redis := all[slices.IndexFunc(all, func(p testenv.Process) bool { return strings.HasPrefix(p.Args[0], "redis-server") })]
	_, wait := p.Start("sh", "-c", "devctl down 2> down.log")
	p.AwaitFile("down.log", "redis: waiting up to 60s for Redis to save its data")
	p.Kill(redis.PID)
	if result := wait(); result.Code != 0 {
		t.Error(result)
	}
}
