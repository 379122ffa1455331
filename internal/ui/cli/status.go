package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	lifecycle "devctl/services"
)

func statusCommand() *command {
	return &command{
		name: "status", group: groupInspect,
		summary:  "Show each service's state, health and ports",
		details:  "It starts nothing, and exits 0 even if nothing runs.",
		examples: []string{"devctl status", "devctl status --instance b --json"},
		json:     true,
		action: onStack(func(c *call, s *stack.Stack) error {
			status, err := s.Status(c.ctx)
			if err != nil {
				return err
			}
			return showStatus(c, s, status)
		}),
	}
}

func reloadCommand() *command {
	return &command{
		name: "reload", group: groupInspect,
		summary: "Read the config again, and show what needs a restart",
		details: "The supervisor does this by itself when a file changes. Nothing is restarted\n" +
			"until the next `up`; an invalid config leaves the last good one in use.",
		examples: []string{"devctl reload"},
		json:     true,
		action: onStack(func(c *call, s *stack.Stack) error {
			status, err := s.Reload(c.ctx)
			if err != nil {
				return err
			}
			return showStatus(c, s, status)
		}),
	}
}

func showStatus(c *call, s *stack.Stack, status *stack.Status) error {
	if c.wantsJSON() {
		return printJSON(status)
	}
	page := display.NewPage(os.Stdout)
	page.Line(page.Paint(display.Bold, status.Instance.Project) + page.Paint(display.Dim, " ("+describeStack(status)+")"))
	rows := []display.Row{display.Heading("SERVICE", "STATE", "HEALTH", "PID", "UP", "RESTARTS", "ADDRESS")}
	for _, service := range status.Services {
		pid, uptime := "-", "-"
		if service.PID != 0 {
			pid = strconv.Itoa(service.PID)
		}
		if service.State.Active() && !service.UpSince().IsZero() {
			uptime = display.Duration(time.Since(service.UpSince()))
		}
		rows = append(rows, display.Row{
			display.Text(service.Name), stateCell(service), healthCell(service), display.Text(pid), display.Text(uptime),
			display.Text(strconv.Itoa(service.Restarts)), display.Text(strings.TrimSpace(mainAddress(service) + " " + otherAddresses(service))),
		})
	}
	if len(status.Services) > 0 {
		page.Table("", rows)
	} else {
		page.Line("no services")
	}
	if status.Proxy != "" {
		page.Line("proxy: " + status.Proxy)
	}
	if status.Gateway != "" {
		page.Line("gateway: " + status.Gateway)
	}
	for _, service := range status.Services {
		for _, remark := range service.Remarks() {
			page.Line(page.Paint(display.Yellow, service.Name+":") + " " + remark)
		}
	}
	for _, warning := range status.Warnings {
		page.Warning(warning)
	}
	if status.ConfigError != "" {
		page.Line(page.Paint(display.Red, "the config is invalid:") + "\n" + status.ConfigError)
	}
	return page.Flush()
}

func describeStack(status *stack.Status) string {
	parts := []string{"instance " + status.Instance.Name, fmt.Sprintf("slot %d", status.Instance.Slot)}
	if status.Instance.Provisional {
		parts[1] += " if started now"
	}
	if label := status.Instance.Label; label != status.Instance.Name && label != "" {
		parts = append(parts, "label "+label)
	}
	if status.Profile != "" {
		parts = append(parts, "profile "+status.Profile)
	}
	if status.Supervisor == nil {
		return strings.Join(append(parts, "no supervisor"), ", ")
	}
	return strings.Join(append(parts, fmt.Sprintf("supervisor pid %d", status.Supervisor.PID)), ", ")
}

func stateCell(service stack.ServiceStatus) display.Cell {
	switch service.State {
	case lifecycle.Running:
		return display.Green.Of(string(service.State))
	case lifecycle.Failed:
		return display.Red.Of(string(service.State))
	case stack.Waiting:
		return display.Cyan.Of(string(service.State))
	case lifecycle.Stopped:
		if service.Disabled {
			return display.Dim.Of("disabled")
		}
		return display.Dim.Of(string(service.State))
	}
	return display.Yellow.Of(string(service.State))
}

func healthCell(service stack.ServiceStatus) display.Cell {
	switch service.Health {
	case lifecycle.Healthy:
		return display.Green.Of(string(service.Health))
	case lifecycle.Unhealthy:
		return display.Red.Of(string(service.Health))
	}
	return display.Dim.Of("-")
}

// mainAddress is a service's BrowserURL, but offers no link to a database.
func mainAddress(service stack.ServiceStatus) string {
	if service.OnlyData() {
		return strings.TrimPrefix(service.URL, "http://")
	}
	return service.BrowserURL
}

// otherAddresses lists what a service's mainAddress doesn't show.
func otherAddresses(service stack.ServiceStatus) string {
	if strings.HasSuffix(service.URL, mainAddress(service)) {
		return otherPorts(service)
	}
	return strings.TrimSpace(service.URL + " " + otherPorts(service))
}

// otherPorts lists those that a service's URL doesn't show.
func otherPorts(service stack.ServiceStatus) string {
	others := maps.Clone(service.Ports)
	maps.DeleteFunc(others, func(_ string, port int) bool { return strings.HasSuffix(service.URL, ":"+strconv.Itoa(port)) })
	return portList(others)
}

func portList(ports map[string]int) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		number := "auto"
		if ports[name] != 0 {
			number = strconv.Itoa(ports[name])
		}
		list = append(list, name+"="+number)
	}
	return strings.Join(list, " ")
}
