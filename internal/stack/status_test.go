package stack

import (
	"testing"
	"time"
)

func TestUptimeStartsAnewAfterACrash(t *testing.T) {
	service := ServiceStatus{StartedAt: time.Unix(100, 0), ReadyAt: time.Unix(900, 0)}
	for restarts, want := range []time.Time{service.StartedAt, service.ReadyAt} {
		if service.Restarts = restarts; !service.UpSince().Equal(want) {
			t.Errorf("after %d restarts it is up since %v, want %v", restarts, service.UpSince(), want)
		}
	}
}
