package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/plan/resolve"
	"devctl/internal/testenv"
)

func TestARequestInHTTP2GoesOnInTheVersionThatItsServiceSpeaks(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Trailer", "Sum")
		fmt.Fprint(w, r.Proto, " ", string(body))
		w.Header().Set("Sum", "42")
	})
	only2 := &http.Protocols{}
	only2.SetUnencryptedHTTP2(true)
	modern := httptest.NewUnstartedServer(handler)
	modern.Config.Protocols = only2
	modern.Start()
	defer modern.Close()
	p := start(t, stack{"new": at(portOf(modern.Listener)), "old": at(backend(t, handler))}, resolve.ProxyTable{})
	client := &http.Transport{Protocols: only2}
	defer client.CloseIdleConnections()

	for service, want := range map[string]string{"new": "HTTP/2.0 sent", "old": "HTTP/1.1 sent"} {
		reply, err := client.RoundTrip(p.request(http.MethodPost, service+".localhost/", strings.NewReader("sent")))
		testenv.Must(t, err)
		body, err := io.ReadAll(reply.Body)
		testenv.Must(t, errors.Join(err, reply.Body.Close()))
		if string(body) != want || reply.Trailer.Get("Sum") != "42" {
			t.Errorf("%s gave %q with the trailers %v, want %q with Sum", service, body, reply.Trailer, want)
		}
	}
}

func TestARealGRPCClientReachesARealServer(t *testing.T) {
	inModule := func(args ...string) ([]byte, error) {
		cmd := exec.Command("go", args...)
		cmd.Dir = "testdata/grpc"
		return cmd.CombinedOutput()
	}
	if output, err := inModule("list", "-deps"); err != nil {
		testenv.Missing(t, "gRPC's modules: "+string(output))
	}
	program := filepath.Join(t.TempDir(), "grpc.exe")
	if output, err := inModule("build", "-buildvcs=false", "-o", program); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	server := exec.Command(program, "serve")
	input, err := server.StdinPipe()
	testenv.Must(t, err)
	output, err := server.StdoutPipe()
	testenv.Must(t, errors.Join(err, server.Start()))
	defer func() { testenv.Must(t, errors.Join(input.Close(), server.Wait())) }()
	var port int
	_, err = fmt.Fscan(output, &port)
	testenv.Must(t, err)

	down := func(context.Context, string) (int, error) { return 0, errors.New("it is stopped") }
	p := start(t, stack{"api": at(port), "down": down}, resolve.ProxyTable{})
	for service, want := range map[string]string{
		"api": "unary: ONE [1]\nfailure: rpc error: code = NotFound desc = no such thing\n" +
			"stream: A 1\nstream: B 1048576\nstream: C 1\nend: EOF [3]\n",
		"down": "rpc error: code = Unavailable desc = devctl: can't reach down: it is stopped\n",
	} {
		got, err := exec.Command(program, "call", fmt.Sprint("127.0.0.1:", p.Port()), fmt.Sprint(service, ".localhost:", p.Port())).CombinedOutput()
		if err != nil || string(got) != want {
			t.Errorf("%s: %v, and got\n%s\nwant\n%s", service, err, got, want)
		}
	}
}
