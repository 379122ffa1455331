package supervisor

import (
	"time"

	"devctl/internal/supervisor/client"
)

// save returns once the records on disk have all that had happened by the call.
func (s *supervisor) save() (err error) {
	s.saves.do(func() { err = s.writeRecords() })
	return err
}

// writeRecords runs on the saves queue.
func (s *supervisor) writeRecords() error {
	if s.life.Err() != nil {
		return nil // the last save is done, and an exit would cut this one short
	}
	return s.records().Save(s.stack)
}

func (s *supervisor) records() client.Records {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.changed:
	default:
	}
	records := s.state.Records()
	records.Supervisor, records.Protocol, records.Checkout = s.self, client.Version, s.stack.CheckoutID()
	for name, record := range records.Services {
		if m := s.members[name]; m != nil {
			record.Keeper = m.process().Keeper
			records.Services[name] = record
		}
	}
	return records
}

// saveAfterChanges keeps the records close behind. Whoever needs them on disk calls
// save, and hears of a failure.
func (s *supervisor) saveAfterChanges() {
	for {
		select {
		case <-s.changed:
		case <-s.life.Done():
			return
		}
		if s.closing() {
			return
		}
		began := time.Now()
		_ = s.save()
		// A big stack changes often and is slow to save: that gets a tenth of the time.
		time.Sleep(max(10*time.Since(began), 10*time.Millisecond))
	}
}
