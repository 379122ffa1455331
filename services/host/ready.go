package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"devctl/containers"
	"devctl/services"
	"devctl/shell"
	"devctl/slots/ports"
	"devctl/sys/prose"
)

// adoptHealthcheck puts an image's HEALTHCHECK, if any, in place of the default check,
// with its timings where the config leaves them open.
func adoptHealthcheck(spec *services.Spec, image *containers.Healthcheck) {
	check, open := &spec.Check, spec.Check.FromImage
	if image == nil {
		return
	}
	check.Port, check.AnyPort, check.Command = "", nil, shell.Command{Argv: image.Argv}
	if open.Interval {
		check.Interval = image.Interval
	}
	if open.Timeout {
		check.Timeout = image.Timeout
	}
	if open.UnhealthyAfter {
		check.UnhealthyAfter = image.Retries
	}
	if open.Startup {
		spec.StartupTimeout += image.StartPeriod
	}
}

// probeAnyPort passes if one of the named ports does.
func (p *process) probeAnyPort(ctx context.Context, names []string) error {
	var numbers []string
	for _, name := range names {
		err := p.probePort(ctx, name)
		if _, deaf := errors.AsType[containers.NotListening](err); err == nil || p.Spec().Container != nil && !deaf {
			return err
		}
		number := p.Spec().Ports[name]
		if container := p.Spec().Container; container != nil {
			number = container.PortName[name].Inner
		}
		numbers = append(numbers, strconv.Itoa(number))
	}
	if p.Spec().Container != nil {
		return fmt.Errorf("nothing listens on 0.0.0.0 in the container, at any of its ports (%s)", prose.List(numbers, mostPorts))
	}
	return fmt.Errorf("nothing listens on any of its ports (%s)", prose.List(numbers, mostPorts))
}

const mostPorts = 5

func (p *process) probePort(ctx context.Context, name string) error {
	spec, probe := p.Spec(), ports.Serves
	if p.passed {
		probe = ports.Accepts
	}
	switch number := spec.Ports[name]; {
	case spec.Container != nil:
		return p.probeContainer(ctx, services.Check{Port: name})
	case spec.IsUDP(name) && !ports.BusyUDP(number):
		return fmt.Errorf("nothing listens on UDP port %d", number)
	case !spec.IsUDP(name) && probe(ctx, number) != nil:
		return fmt.Errorf("nothing listens on port %d", number)
	}
	return nil
}
