package imports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Block is a reason that an imported task or service must not start.
type Block struct {
	Position
	Key        string // what to waive so that it starts all the same; "" if nothing can be
	Cause, Fix string
}

// refuse keeps the service from starting. In a text that is saved, it disables it.
func (s *composed) refuse(at origin, key, format string, args ...any) {
	s.block(Block{Position: at.position(), Key: key, Cause: fmt.Sprintf(format, args...)})
}

func (s *composed) block(block Block) {
	block.Cause = printable(block.Cause)
	if s.request.saved {
		s.note(origin{file: block.File, line: block.Line}, "%s is disabled: %s", s.name, block.Cause)
		s.set("enabled", "false")
	} else if !slices.Contains(s.blocks, block) {
		s.blocks = append(s.blocks, block)
	}
}

// blockFlaws reports the variables that v can't do without, and lacks.
func (s *composed) blockFlaws(v *value) {
	if flaw, found := s.flaws[v.origin]; found {
		flaw.Position = cmp.Or(flaw.Position, v.position())
		s.block(flaw)
	}
	for _, item := range v.items {
		s.blockFlaws(item)
	}
}

// blockUnused reports each setting in v that nothing took, unless the service does the same without it.
func (s *composed) blockUnused(v *value, prefix string) {
	for _, item := range v.items {
		switch key := prefix + item.key; {
		case s.used[item] || isEmpty(item) || strings.HasPrefix(item.key, "x-") || isHarmless(key, item.text):
		case item.is(mapping) && slices.Contains([]string{"build", "deploy", "deploy.resources", "deploy.resources.reservations"}, key):
			s.blockUnused(item, key+".")
		default:
			s.refuse(item.origin, key, "devctl has nothing like Compose's %s", key)
		}
	}
}

func isEmpty(v *value) bool { return v.text == "" && len(v.items) == 0 }

// isHarmless reports whether a program does the same without a setting: it is for
// Swarm, a registry or a scheduler, or says what devctl does anyway.
func isHarmless(key, text string) bool {
	switch key {
	case "annotations", "attach", "blkio_config", "cgroup_parent", "cpu_count", "cpu_percent", "cpu_period", "cpu_quota",
		"cpu_rt_period", "cpu_rt_runtime", "cpu_shares", "cpuset", "expose", "extends", "init", "isolation", "label_file", "logging",
		"mem_reservation", "mem_swappiness", "memswap_limit", "oom_kill_disable", "oom_score_adj", "pids_limit", "profiles",
		"pull_refresh_after", "stdin_open", "storage_opt",
		"build.cache_from", "build.cache_to", "build.isolation", "build.labels", "build.no_cache", "build.platforms",
		"build.provenance", "build.pull", "build.sbom", "build.shm_size", "build.tags", "build.ulimits",
		"deploy.endpoint_mode", "deploy.labels", "deploy.mode", "deploy.placement", "deploy.rollback_config", "deploy.update_config",
		"deploy.resources.limits", "deploy.resources.reservations.cpus", "deploy.resources.reservations.memory":
		return true
	case "ipc", "cgroup":
		return text == "private" || text == "shareable"
	case "build.network":
		return text == "default"
	case "runtime":
		return text == "runc"
	}
	return false
}
