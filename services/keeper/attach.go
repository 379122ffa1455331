package keeper

import (
	"encoding/json"
	"fmt"
	"io"
	"net"

	"devctl/sys/ipc"
)

// welcome is the byte that a keeper with a terminal sends before its output.
const welcome = 0x06

// An Attachment is a connection to the terminal of a service that has one.
// Reading gives its output, until the service ends; writing types.
type Attachment struct{ conn net.Conn }

// Attach connects to the service's terminal.
func Attach(site Site) (*Attachment, error) {
	conn, err := ipc.Dial(site.endpoint())
	if err != nil {
		return nil, err
	}
	a := &Attachment{conn}
	if err := a.send(request{Attach: true}); err != nil {
		conn.Close()
		return nil, err
	}
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s has just ended, or was started without tty = true; `devctl restart %[1]s` gives it a terminal", site.Service)
	}
	return a, nil
}

func (a *Attachment) send(r request) error { return json.NewEncoder(a.conn).Encode(r) }

func (a *Attachment) Read(p []byte) (int, error) { return a.conn.Read(p) }

func (a *Attachment) Write(p []byte) (int, error) { return len(p), a.send(request{Input: p}) }

// Resize sets the terminal's size.
func (a *Attachment) Resize(rows, cols int) error { return a.send(request{Rows: rows, Cols: cols}) }

// Close detaches, and leaves the service running.
func (a *Attachment) Close() error { return a.conn.Close() }
