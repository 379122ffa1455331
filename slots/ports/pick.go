package ports

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"

	"devctl/sys/fault"
)

// Picked ports lie above those that browsers refuse, and below every OS's
// default range for outgoing connections.
const (
	lowestPick  = 10240
	pickCeiling = 32768
	fewestPicks = 1024
)

// Pick returns a distinct free port for each seed, passing over those that skip
// names. A seed decides where in the range its search starts, so the ports are
// scattered as if at random, yet a preview gives what a later call will.
func Pick(seeds []string, skip func(port int) bool) ([]int, error) {
	if len(seeds) == 0 {
		return nil, nil
	}
	span := ceiling() - lowestPick
	batch := reservation{specific: specificAddresses()}
	defer holdForks()()
	defer batch.release()
	picked := make([]int, 0, len(seeds))
	tried := map[int]bool{}
	for _, seed := range seeds {
		sum := sha256.Sum256([]byte(seed))
		for i := int(binary.BigEndian.Uint32(sum[:]) >> 2); ; i++ {
			if len(tried) == span {
				return nil, fault.New("stop a stack that `devctl instances` lists", "no port from %d to %d is free", lowestPick, lowestPick+span-1)
			}
			port := lowestPick + i%span
			if tried[port] {
				continue
			}
			tried[port] = true
			if !skip(port) && batch.hold(port) {
				picked = append(picked, port)
				break
			}
		}
	}
	return picked, nil
}

// ceiling allows for a Linux whose outgoing range starts lower than usual,
// unless that leaves next to nothing below it.
func ceiling() int {
	var outgoing int
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(text), &outgoing); err != nil || outgoing < lowestPick+fewestPicks {
		return pickCeiling
	}
	return min(outgoing, pickCeiling)
}

// A reservation keeps ports bound until a whole batch is chosen.
type reservation struct {
	specific []netip.Addr
	sockets  []socket
}

// hold binds port as the fussiest server would, with no reuse.
func (r *reservation) hold(port int) bool {
	if bindRefused(r.specific, port) {
		return false
	}
	for _, address := range wildcards() {
		s, err := bind(address, port, false)
		if inUse(err) {
			return false
		}
		if err == nil { // else, most likely, the machine has no IPv6
			r.sockets = append(r.sockets, s)
		}
	}
	return true
}

func (r *reservation) release() {
	for _, s := range r.sockets {
		closeSocket(s)
	}
}
