package resolve

import (
	"fmt"

	"devctl/internal/config"
	"devctl/slots"
)

// Entrances are the ways by which a browser reaches a stack's services by name.
type Entrances struct {
	Name           slots.Name
	Gateway, Proxy int // their ports, or 0
}

// URL gives a service's address at the gateway, else at the proxy. It is "" if neither
// serves it.
func (e Entrances) URL(cfg *config.Config, service string) string {
	host := config.HostLabel(service)
	switch served := cfg.ServiceAt(host); {
	case served == nil || served.Name != service || served.MainPort() == "":
		return ""
	case e.Gateway != 0:
		return fmt.Sprintf("http://%s.%s.localhost:%d", host, e.Name, e.Gateway)
	case e.Proxy != 0:
		return fmt.Sprintf("http://%s.%s.localhost:%d", host, e.Name.Label, e.Proxy)
	}
	return ""
}

// browserURL is the same inside a container, since the browser is on the host.
func (e *evaluation) browserURL(service *config.Service, port string) (string, error) {
	name, err := e.in.Name()
	if err != nil {
		return "", err
	}
	entrances := Entrances{Name: name, Gateway: e.in.Gateway()}
	if e.mode == symbolic {
		if e.config.Proxy != nil {
			entrances.Proxy = e.config.Proxy.Port
		}
		if url := entrances.URL(e.config, service.Name); url != "" {
			return url, nil
		}
		return fmt.Sprint(service.Name, service.Ports[port]), nil
	}
	claim, err := e.Claim()
	if err != nil {
		return "", err
	}
	entrances.Proxy = claim.Ports[config.ProxyName]["http"]
	if url := entrances.URL(e.config, service.Name); url != "" {
		return url, nil
	}
	ports, err := e.ports(service)
	return fmt.Sprintf("http://localhost:%d", ports[port]), err
}
