package cli

import (
	"fmt"
	"os"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/runner/cache"
	"devctl/slots"
	"devctl/sys/prose"
)

func cacheCommand() *command {
	return &command{
		name: "cache", group: groupSetup, operands: "[status|clean|keygen]",
		summary: "Look at or empty the cache, or make keys for a team's",
		details: "status says what this machine's cache holds, and whether the team's server answers.\n" +
			"clean empties this machine's, and never the team's. keygen prints a new pair of keys.",
		examples: []string{"devctl cache status", "devctl cache clean", "devctl cache keygen"},
		json:     true, maxNames: 1,
		action:      showCache,
		subcommands: []subcommand{{"status", showCache}, {"clean", cleanCache}, {"keygen", makeCacheKeys}},
	}
}

func showCache(c *call) error {
	home, err := slots.Home()
	if err != nil {
		return err
	}
	var cfg *config.Config
	if s, outside := stack.Open(c.ctx, c.options()); outside == nil { // the machine's cache is there for any folder
		if cfg, err = s.Config(); err != nil {
			return err
		}
	} else if c.flags.IsSet("directory") {
		return outside
	}
	status, err := stack.DescribeCache(c.ctx, home, cfg, os.Environ())
	if err != nil {
		return err
	} else if c.wantsJSON() {
		return printJSON(status)
	}
	_, err = fmt.Printf("local  %s\n       %s, %s of %s\n%s", status.Dir, countEntries(status.Entries), prose.Size(status.Bytes), prose.Size(status.Limit), describeTeam(status.Team))
	return err
}

func countEntries(n int) string {
	if n == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", n)
}

func describeTeam(team *stack.TeamStatus) string {
	if team == nil {
		return "team   none; cache.url or " + cache.URLVariable + " names one\n"
	}
	answer, trust, writing := "it answers", "any entry is trusted", "read-only"
	if !team.Reachable {
		answer = "it can't be used: " + team.Error
	}
	if team.PublicKeys > 0 {
		trust = "only signed entries are trusted"
	}
	switch {
	case team.WriteError != "":
		writing = "no uploads, since " + team.WriteError
	case team.Signs:
		writing = "uploads are signed"
	case team.Write:
		writing = "uploads are not signed"
	}
	return fmt.Sprintf("team   %s\n       %s\n       %s; %s\n", team.URL, answer, trust, writing)
}

func cleanCache(c *call) error {
	home, err := slots.Home()
	if err != nil {
		return err
	}
	local := stack.LocalCache(home)
	removed := local.Usage()
	if err := local.Clean(); err != nil {
		return err
	} else if c.wantsJSON() {
		return printJSON(removed)
	}
	_, err = fmt.Printf("removed %s, %s\n", countEntries(removed.Entries), prose.Size(removed.Bytes))
	return err
}

func makeCacheKeys(c *call) error {
	signing, public := cache.NewKeys()
	if c.wantsJSON() {
		return printJSON(map[string]string{"signing_key": signing, "public_key": public})
	}
	_, err := fmt.Printf("# For devctl.toml:\n[cache]\npublic_keys = [%q]\n\n# A secret, for the CI job that writes to the cache:\n%s=%s\n", public, cache.SigningKeyVariable, signing)
	return err
}
