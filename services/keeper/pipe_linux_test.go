package keeper

import (
	"bytes"
	"io"
	"os"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"
)

func TestABurstWidensItsPipeAndLosesNothing(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	// It is all there before the first read, so that reads have nothing to wait for.
	sent := bytes.Repeat([]byte("0123456789"), 400)
	if _, err := w.Write(sent); err != nil {
		t.Fatal(err)
	}
	pipe, got := iotest.OneByteReader(readPipe(r)), make([]byte, len(sent))
	if _, err := io.ReadFull(pipe, got); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("read %.40q..., %v", got, err)
	}
	if size, err := unix.FcntlInt(w.Fd(), unix.F_GETPIPE_SZ, 0); size != burstRoom {
		t.Errorf("the pipe holds %d bytes (%v), want %d", size, err, burstRoom)
	}
	w.Close()
	if _, err := pipe.Read(got); err != io.EOF {
		t.Errorf("the end is %v", err)
	}
}
