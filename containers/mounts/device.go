package mounts

import (
	"fmt"
	"path"
	"strings"
)

// A Device is one of the host's that a container may use.
type Device struct {
	Source string `json:"source"`
	Target string `json:"target"`
	Access string `json:"access"` // any of r, w and m
}

// ParseDevice reads "SOURCE[:TARGET][:ACCESS]".
func ParseDevice(text string) (Device, error) {
	fields := strings.Split(text, ":")
	device := Device{Source: fields[0], Access: "rwm"}
	if last := fields[len(fields)-1]; len(fields) > 1 && last != "" && strings.Trim(last, "rwm") == "" {
		device.Access, fields = last, fields[:len(fields)-1]
	}
	device.Target = fields[len(fields)-1]
	if len(fields) > 2 || !path.IsAbs(device.Source) || !path.IsAbs(device.Target) {
		return Device{}, fmt.Errorf(`%q is not a device; write "/dev/name" or "/dev/name:/dev/inside", with ":r" to make it read-only`, text)
	}
	return device, nil
}
