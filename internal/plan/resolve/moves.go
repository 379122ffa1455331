package resolve

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"devctl/internal/config"
	"devctl/internal/plan/resolve/literal"
	"devctl/sys/env"
)

// A Move is a port that the config spells out, and the number that this stack
// has in its place. Without it, the literal would reach the stack in slot 0.
type Move struct {
	Service string `json:"service"` // or "proxy"
	From    int    `json:"from"`
	To      int    `json:"to"`
}

// ShiftingPorts gives the ports that move with the slot, by their declared number.
func ShiftingPorts(cfg *config.Config) map[int]config.FixedPort {
	shifting := map[int]config.FixedPort{}
	for _, port := range cfg.FixedPorts() {
		if port.Shift {
			shifting[int(port.Number)] = port
		}
	}
	return shifting
}

// CommandMoves lists the moves in the commands that a node runs on the host.
func (r *Resolver) CommandMoves(target Target) ([]Move, error) {
	e := r.begin(context.Background(), Preview, target)
	var commands []config.Command
	if task := r.config.Tasks[target.Name]; task != nil && task.Container == nil {
		commands = []config.Command{task.Command, task.Cleanup}
	} else if service := e.service; service != nil {
		commands = []config.Command{service.Shutdown.Command, service.Restart.Drain}
		for _, hook := range service.Hooks.All() {
			commands = append(commands, hook.Command)
		}
		if service.Container == nil {
			commands = append(commands, service.Command, service.Health.Command)
		}
	}
	for _, command := range commands {
		if _, _, err := e.moveInCommand(command); err != nil {
			return nil, err
		}
	}
	return sortedMoves(e.moves), nil
}

func sortedMoves(moves []Move) []Move {
	slices.SortFunc(moves, func(a, b Move) int { return cmp.Compare(a.From, b.From) })
	return slices.Compact(moves)
}

// shifts reports whether a number is a port that moves, as seen from the
// evaluation. A service that the profile leaves remote is reached where it is.
func (e *evaluation) shifts(number int) bool {
	port, declared := e.shifting()[number]
	switch {
	case !declared:
		return false
	case port.Service == config.ProxyName || port.Service == e.target.Name || e.InProfile(port.Service):
		return true
	}
	return e.mode != symbolic && e.in.Present != nil && e.in.Present(port.Service)
}

// shift gives this stack's number for a port that shifts, and notes the move.
func (e *evaluation) shift(number int) (string, error) {
	port := e.shifting()[number]
	claim, err := e.Claim()
	ports := claim.Ports[port.Service]
	if service := e.config.Services[port.Service]; service != nil && e.mode != symbolic {
		ports, err = e.ports(service)
	}
	moved := cmp.Or(ports[port.Name], number)
	if moved != number {
		e.moves = append(e.moves, Move{strings.Trim(port.Service, "()"), number, moved})
	}
	return strconv.Itoa(moved), err
}

// replacePorts moves those of the ports found in text that are this machine's.
// command is where to look first for the host of an assigned port.
func (e *evaluation) replacePorts(text string, ports []literal.Port, command string) (string, error) {
	for _, port := range slices.Backward(ports) {
		if !e.isLocal(port, command) {
			continue
		}
		moved, err := e.shift(port.Number)
		if err != nil {
			return "", err
		}
		if moved == strconv.Itoa(port.Number) {
			continue
		}
		if port.Start == port.End {
			moved = ":" + moved
		}
		text = text[:port.Start] + moved + text[port.End:]
	}
	return text, nil
}

// isLocal reports whether a port is known to be this machine's.
func (e *evaluation) isLocal(port literal.Port, command string) bool {
	switch {
	case port.Kind == literal.EngineHost:
		return true
	case e.inside: // a container's loopback is its own
		return false
	case port.Kind == literal.Assigned:
		return e.hostIsLocal(port.Variable, command)
	case port.Kind == literal.Unknown && port.Variable != "":
		host := e.hostFor(port.Variable, command)
		return host != "" && literal.IsLocal(host)
	}
	return port.Kind == literal.Local
}

// move moves the ports in a piece of a value, as the config wrote it. before is
// the part of the value that is already resolved, and may end with their host. of,
// which may be nil, is the variable whose value it is.
func (e *evaluation) move(of *definition, before, piece string) (string, error) {
	if len(e.shifting()) == 0 || !strings.ContainsAny(piece, "123456789/") {
		return piece, nil
	}
	text := before + piece
	ports := slices.DeleteFunc(literal.InValue(text, e.shifts), func(port literal.Port) bool { return port.Start < len(before) })
	// Some addresses in a container are for it to hand to clients on the host: those that
	// it advertises, as Kafka does, and web addresses at which it doesn't listen itself.
	advertised := of != nil && strings.Contains(strings.ToUpper(of.name), "ADVERTISE")
	for i, port := range ports {
		if e.inside && port.Kind == literal.Local && (advertised || literal.IsWebAddress(text, port) && !e.listensInside(port.Number)) {
			ports[i].Kind = literal.EngineHost
		}
	}
	text, err := e.replacePorts(text, ports, text)
	return strings.TrimPrefix(text, before), err
}

// listensInside reports whether a number is one of the evaluated container's own ports.
func (e *evaluation) listensInside(number int) bool {
	return e.service != nil && slices.ContainsFunc(config.Keys(e.service.Ports), func(name string) bool { return e.service.InnerPort(name) == number })
}

// moveVariable moves the value of a variable such as DB_PORT=5432.
func (e *evaluation) moveVariable(name, value string) (string, error) {
	if literal.HostVariables(name) == nil {
		return value, nil
	}
	number, err := strconv.Atoi(value)
	if err != nil || !e.shifts(number) || !e.hostIsLocal(name, "") || e.inside && !e.hostIsEngineHost(name) {
		return value, nil //nolint:nilerr // what is no number is no port
	}
	return e.shift(number)
}

// moveVar moves the value of a var such as db_port = "5432", unless db_host is another machine.
func (e *evaluation) moveVar(v *config.Var, value string) (string, error) {
	prefix := v.Place.Scope.Prefix
	name := strings.TrimPrefix(v.Name, prefix)
	for _, hostName := range literal.HostVariables(name) {
		for _, spelling := range []string{hostName, strings.ToLower(hostName)} {
			if host := e.config.Vars[prefix+spelling]; host != nil && (!host.Command.IsZero() || !literal.IsLocal(host.Value.Text.Raw)) {
				return value, nil
			}
		}
	}
	return e.moveVariable(name, value)
}

// moveInCommand gives a command's script or arguments with their ports moved.
func (e *evaluation) moveInCommand(command config.Command) (script string, argv []string, err error) {
	script = command.Script.Raw
	for _, arg := range command.Argv {
		argv = append(argv, arg.Raw)
	}
	if len(e.shifting()) == 0 {
		return script, argv, nil
	}
	whole := strings.Join(argv, " ")
	for i, ports := range literal.InArgv(argv, e.shifts) {
		if argv[i], err = e.replacePorts(argv[i], ports, whole); err != nil {
			return "", nil, err
		}
	}
	script, err = e.replacePorts(script, literal.InScript(script, e.shifts), script)
	return script, argv, err
}

// hostIsLocal reports whether the host that goes with a port variable is unset, or
// this machine.
func (e *evaluation) hostIsLocal(portVariable, command string) bool {
	for _, name := range literal.HostVariables(portVariable) {
		host := e.hostFor(name, command)
		// A host that only the caller knows may be local, so a fingerprint counts the move.
		if !literal.IsLocal(host) && !strings.HasPrefix(host, "${services.") && (e.mode != symbolic || !strings.Contains(host, "${")) {
			return false
		}
	}
	return true
}

// hostIsEngineHost reports whether the host that goes with a port variable is a container's name for this machine.
func (e *evaluation) hostIsEngineHost(portVariable string) bool {
	return slices.ContainsFunc(literal.HostVariables(portVariable), func(name string) bool { return literal.IsEngineHost(e.hostFor(name, "")) })
}

// hostFor gives the value of a variable that holds a host, or "". An assignment in
// command comes before the environment.
func (e *evaluation) hostFor(name, command string) string {
	if host, assigned := literal.AssignedIn(command, name); assigned {
		return host
	}
	if e.definitions == nil && e.addLayers(nil) != nil {
		return "" // resolving the environment reports it
	}
	d := e.definitions[env.Fold(name)]
	if d == nil {
		return ""
	}
	// DB_HOST = "localhost:$DB_PORT" can't be expanded before its port is.
	if d.template != nil && len(d.template.Parts) > 0 {
		if host, _, found := strings.Cut(d.template.Parts[0].Literal, ":"); found && host != "" {
			return d.template.Parts[0].Literal
		}
	}
	if !d.expanding {
		_ = e.evaluate(d) // whoever uses it gets the error
	}
	return d.value
}
