package slots

import (
	"errors"
	"os"
	"path/filepath"

	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const gatewayVersion = 1

// Gateway is gateway.json, which exists from `gateway start` until `gateway stop`.
type Gateway struct {
	Port     int     `json:"port"`
	Process  proc.ID `json:"process"`  // the last to serve it, which may have died
	Protocol int     `json:"protocol"` // that process's
}

func gatewayPath(home string) string { return filepath.Join(home, "gateway.json") }

// LoadGateway returns the zero Gateway if the file is missing or damaged.
func LoadGateway(home string) (Gateway, error) {
	gateway, err := statefile.Load[Gateway](gatewayPath(home), gatewayVersion)
	if gone(err) || errors.Is(err, statefile.ErrDamaged) {
		return Gateway{}, nil
	}
	return gateway, err
}

// Save records the gateway.
func (g Gateway) Save(home string) error { return statefile.Save(gatewayPath(home), gatewayVersion, g) }

// ForgetGateway removes the record, if there is one.
func ForgetGateway(home string) error {
	if err := os.Remove(gatewayPath(home)); !gone(err) {
		return err
	}
	return nil
}
