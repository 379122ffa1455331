package containers

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// forwarderLag is how long a forwarder may take to drop a connection that it can't pass on.
const forwarderLag = 300 * time.Millisecond

// NotListening is the error for a port at which the program inside can't be reached.
type NotListening string

func (n NotListening) Error() string { return string(n) }

// Listening returns nil once the program inside accepts connections through a
// published port. Connecting to the port proves nothing, because the engine's
// forwarder answers. So it reads the container's socket table or, if the engine is in
// a VM, checks that the forwarder keeps a connection open. There a UDP port shows nothing, and passes.
func (c *Container) Listening(ctx context.Context, port Port) error {
	info, err := c.cachedInfo(ctx)
	if err != nil {
		return err
	}
	if !info.alive() {
		return errors.New("the container is not running")
	}
	wait := forwarderLag
	if isLocalProcess(info.State.Pid, c.id) {
		if err := listensInside(info.State.Pid, port); err != nil {
			return err
		}
		wait = 0
	}
	if port.UDP {
		return nil
	}
	return staysConnected(ctx, port, wait)
}

// isLocalProcess reports whether pid on this machine belongs to the container,
// whose id is in the name of its cgroup and in the source of its /etc/hostname.
// Other mounts prove nothing: the host's own table names every container.
func isLocalProcess(pid int, id string) bool {
	if runtime.GOOS != "linux" || pid <= 0 {
		return false
	}
	read := func(file string) []byte {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)) // a failed look is no proof
		return data
	}
	mounts := read("mountinfo")
	for mount := range bytes.Lines(mounts) {
		if bytes.Contains(mount, []byte(id)) && bytes.Contains(mount, []byte(" /etc/hostname ")) {
			return true
		}
	}
	return len(mounts) > 0 && bytes.Contains(read("cgroup"), []byte(id)) // a zombie has no mounts
}

// listensInside reads the IPv4 and IPv6 tables concurrently and stops early, since
// each read makes the kernel walk every connection on the machine.
func listensInside(pid int, published Port) error {
	port, files := published.Inner, []string{published.protocol(), published.protocol() + "6"}
	state := listeningState
	if published.UDP {
		state = unconnectedState
	}
	found := make(chan net.IP, len(files))
	for _, file := range files {
		go func() {
			table, err := os.Open(fmt.Sprintf("/proc/%d/net/%s", pid, file))
			if err != nil { // a kernel may lack IPv6
				found <- nil
				return
			}
			defer table.Close()
			found <- listener(table, port, state)
		}()
	}
	problem := NotListening(fmt.Sprintf("nothing listens on port %d in the container", port))
	for range files {
		if ip := <-found; ip.IsLoopback() {
			problem = NotListening(fmt.Sprintf("in the container, port %d is open only on %s, which a published port does not reach; make the program listen on 0.0.0.0", port, ip))
		} else if ip != nil {
			return nil
		}
	}
	return problem
}

// The states of a server's socket, in /proc/net/tcp and /proc/net/udp.
const (
	listeningState   = "0A"
	unconnectedState = "07"
)

// listener returns an address at which a table has port in a state, a loopback
// one only if there is no other, or nil.
func listener(table io.Reader, port int, state string) (found net.IP) {
	suffix := fmt.Sprintf(":%04X", port)
	for lines := bufio.NewScanner(table); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) < 4 || fields[3] != state {
			continue
		}
		address, matches := strings.CutSuffix(fields[1], suffix)
		if ip, err := hex.DecodeString(address); matches && err == nil {
			for word := ip; len(word) >= 4; word = word[4:] { // each was printed as a number
				binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
			}
			found = ip
			if !found.IsLoopback() {
				break
			}
		}
	}
	return found
}

// staysConnected succeeds if a connection to the port receives data, or stays open for
// wait.
func staysConnected(ctx context.Context, port Port, wait time.Duration) error {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port.Host)))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if wait == 0 {
		return nil
	}
	if err := conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return NotListening(fmt.Sprintf("nothing listens on port %d in the container, at an address other than its own loopback", port.Inner))
	}
	return nil
}
