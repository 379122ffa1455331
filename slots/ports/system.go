package ports

// A System is a part of the operating system that keeps ports for itself.
type System string

const (
	// AirPlay is macOS's AirPlay Receiver.
	AirPlay System = "airplay"
	// Reserved is a range that Windows excludes, mostly for Hyper-V, WSL or Docker.
	Reserved System = "reserved"
)

// UsedByAirPlay reports whether a Mac listens on port unless it is told not to.
func UsedByAirPlay(port int) bool { return port == 5000 || port == 7000 }

// systemOf recognises the program that listens on a port.
func systemOf(program string, port int) System {
	if program == "ControlCenter" && UsedByAirPlay(port) {
		return AirPlay
	}
	return ""
}

// Name is what holds the port, in a user's words.
func (s System) Name() string {
	if s == AirPlay {
		return "macOS's AirPlay Receiver"
	}
	return "Windows, in a range reserved for Hyper-V, WSL or Docker"
}

// Remedy says what to do, since there is no process to stop.
func (s System) Remedy() string {
	if s == AirPlay {
		return "choose another port, or turn off AirPlay Receiver in System Settings"
	}
	return "choose a port outside the ranges that `netsh interface ipv4 show excludedportrange protocol=tcp` lists"
}
