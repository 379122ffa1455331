package servers

import (
	"fmt"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/proc"
)

func TestALongStopSaysWhatItWaitsFor(t *testing.T) {
	p, ask := newRedis(t, "", "--rdb-key-save-delay 600000000", "true")
	p.OK("up")
	ask("set", "key", "value")
	var pid int
	_, info, _ := strings.Cut(ask("info", "server"), "process_id:")
	_, err := fmt.Sscan(info, &pid)
	testenv.Must(t, err)
	redis, err := proc.Identify(pid)
	testenv.Must(t, err)
	_, wait := p.Start("sh", "-c", "devctl down 2> down.log")
	p.AwaitFile("down.log", "redis: waiting up to 60s for Redis to save its data")
	testenv.Must(t, redis.Kill()) // its save would take ten minutes
	if result := wait(); result.Code != 0 {
		t.Error(result)
	}
}
