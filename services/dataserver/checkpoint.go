package dataserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

const checkpointLimit = time.Minute

// Checkpoint has a Redis or its like write the snapshot that it would write on stopping,
// since it takes one only every few minutes. Other servers have their data on disk already.
func Checkpoint(ctx context.Context, server string, ports map[string]int) error {
	if !slices.Contains([]string{"Redis", "Valkey", "KeyDB"}, server) {
		return nil
	}
	if len(ports) == 0 {
		return errors.New("it has no port")
	}
	ctx, cancel := context.WithTimeout(ctx, checkpointLimit)
	defer cancel()
	port := slices.Min(slices.Collect(maps.Values(ports))) // a cluster's bus is above the clients' port
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	replies := bufio.NewScanner(conn)
	// The reply is an array of two strings, each with a line for its length.
	schedule, err := ask(conn, replies, "CONFIG GET save", 5)
	if err == nil && schedule != "" {
		_, err = ask(conn, replies, "SAVE", 1)
	}
	return err
}

// ask sends a command, and gives the last of the lines of its reply.
func ask(conn net.Conn, replies *bufio.Scanner, command string, lines int) (last string, err error) {
	if _, err := io.WriteString(conn, command+"\r\n"); err != nil {
		return "", err
	}
	for range lines {
		if !replies.Scan() {
			return "", fmt.Errorf("it did not answer %s", command)
		}
		if refusal, refused := strings.CutPrefix(replies.Text(), "-"); refused {
			return "", fmt.Errorf("it refused %s (%s)", command, strings.TrimSuffix(refusal, "."))
		}
	}
	return replies.Text(), nil
}
