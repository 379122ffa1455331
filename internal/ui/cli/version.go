package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// stampedVersion is set by the linker in a release.
var stampedVersion string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && stampedVersion == "" {
		return info.Main.Version
	}
	return stampedVersion
}

func versionCommand() *command {
	return &command{
		name: "version", group: groupSetup,
		summary:  "Print devctl's version",
		examples: []string{"devctl version"},
		json:     true,
		action: func(c *call) error {
			if c.wantsJSON() {
				return printJSON(map[string]string{"version": version(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH})
			}
			_, err := fmt.Printf("devctl %s %s/%s\n", version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
