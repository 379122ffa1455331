package plugins

import (
	"context"
	"fmt"

	"devctl/sys/exactjson"
)

// A HealthCheck is a plugin with the service that it is asked about.
type HealthCheck struct {
	Plugin  Plugin
	Subject Subject
}

// Encode returns the check as data that a service's spec can carry. It holds secrets.
func (c HealthCheck) Encode() ([]byte, error) { return exactjson.Marshal(c) }

// CheckHealth makes the check that Encode gave, as Plugin.Health does.
func CheckHealth(ctx context.Context, data []byte) error {
	check, err := exactjson.Unmarshal[HealthCheck](data)
	if err != nil {
		return fmt.Errorf("cannot read its plugin's check: %w", err)
	}
	return check.Plugin.Health(ctx, check.Subject)
}
