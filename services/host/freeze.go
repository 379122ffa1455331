package host

import "devctl/services/freeze"

// Stop implements services.Process. A frozen service could not stop gracefully.
func (p *process) Stop(forGood bool) {
	go func() {
		freeze.Interrupt(p.host.site.Stack)
		p.Handle.Stop(forGood)
	}()
}
