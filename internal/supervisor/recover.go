package supervisor

import (
	"sync"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/services"
	"devctl/services/keeper"
)

// recover takes over from the last supervisor, however that ended, and whatever its version.
func (s *supervisor) recover() error {
	saved, err := client.LoadRecords(s.stack)
	if err != nil {
		return err
	}
	processes := saved.Reconcile(s.stack)
	if saved.Lost {
		s.findUnrecorded(saved.Services)
		saved.Held = len(saved.Services) > 0
	}
	stopHooks := s.stopHooksByConfig(saved.Profile)
	var adoptions sync.WaitGroup
	for name, record := range saved.Services {
		adoptions.Go(func() { s.adopt(name, record, processes[name], stopHooks) })
	}
	adoptions.Wait()

	if adopted := s.tellRecovered(saved); len(adopted) > 0 {
		s.settings.recover(adopted)
	}
	_ = s.save() // the first session will say if the disk is full
	return nil
}

// findUnrecorded adds the services whose keepers answer, though their records have
// been lost as well.
func (s *supervisor) findUnrecorded(records map[string]client.Record) {
	logged, _ := keeper.Logs(s.stack).Services()
	for _, name := range logged {
		_, known := records[name]
		if !known && (keeper.Site{Stack: s.stack, Service: name}).Answers() {
			status := services.Status{State: services.Starting, Complete: true}
			records[name] = client.Record{Status: status, Pinned: true}
		}
	}
}

// adopt gives a service its member, and that its process if the keeper lives.
func (s *supervisor) adopt(name string, record client.Record, last keeper.Record, stopHooks func(string) *services.Spec) {
	h := s.newHost(name)
	var process services.Process
	var foreign *foreignProcess
	switch {
	case record.Foreign != "" && last.Keeper.Alive():
		foreign = adoptForeign(keeper.Site{Stack: s.stack, Service: name}, record, last, stopHooks(name))
		process, record.Health = foreign, services.Unknown
	case !record.State.Idle() || last.Service != "":
		process = h.Adopt(record.State == services.Running)
	}
	if process == nil {
		record = record.WithoutKeeper(name, last)
	}

	s.mu.Lock()
	m := s.addMember(name, h, record.Status)
	m.foreign = foreign
	s.mu.Unlock()
	if process != nil {
		h.Note("a new supervisor has taken it over")
		m.Adopt(process, record.Status)
	}
}

// tellRecovered gives the machine the records, with every service as it is now. It
// returns the specs of those that were adopted.
func (s *supervisor) tellRecovered(saved client.Records) (adopted []*services.Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event := machine.Recover{Records: saved, Now: map[string]services.Snapshot{}}
	for name, m := range s.members {
		now := m.Snapshot()
		event.Now[name] = now
		if now.Spec != nil {
			adopted = append(adopted, now.Spec)
		}
	}
	s.apply(0, event)
	return adopted
}
