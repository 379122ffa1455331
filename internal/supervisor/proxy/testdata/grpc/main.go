// Grpc is a real gRPC server and client, for the proxy's tests. It is a module of its
// own, so that devctl does not depend on gRPC.
//
//	serve                     print a port, and serve on it until the input ends
//	call ADDRESS AUTHORITY    make each kind of call, and print what came back
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func main() {
	if os.Args[1] == "serve" {
		serve()
	} else {
		call(os.Args[2], os.Args[3])
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func serve() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go grpc.NewServer(grpc.UnknownServiceHandler(shout)).Serve(listener)
	io.Copy(io.Discard, os.Stdin)
}

// shout answers each message as it comes, and counts them in a trailer.
func shout(_ any, stream grpc.ServerStream) error {
	if method, _ := grpc.MethodFromServerStream(stream); method == "/test.Echo/Fail" {
		return status.Error(codes.NotFound, "no such thing")
	}
	for count := 0; ; count++ {
		var message wrapperspb.StringValue
		if err := stream.RecvMsg(&message); err == io.EOF {
			stream.SetTrailer(metadata.Pairs("count", fmt.Sprint(count)))
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.SendMsg(wrapperspb.String(strings.ToUpper(message.Value))); err != nil {
			return err
		}
	}
}

func call(address, authority string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn := must(grpc.NewClient(address, grpc.WithAuthority(authority), grpc.WithTransportCredentials(insecure.NewCredentials())))
	var reply wrapperspb.StringValue
	var trailer metadata.MD
	if err := conn.Invoke(ctx, "/test.Echo/Shout", wrapperspb.String("one"), &reply, grpc.Trailer(&trailer)); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("unary:", reply.Value, trailer["count"])
	fmt.Println("failure:", conn.Invoke(ctx, "/test.Echo/Fail", wrapperspb.String(""), &reply))

	stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/test.Echo/Shout"))
	for _, word := range []string{"a", strings.Repeat("b", 1<<20), "c"} { // each waits for the answer to the last
		must(0, stream.SendMsg(wrapperspb.String(word)))
		must(0, stream.RecvMsg(&reply))
		fmt.Println("stream:", reply.Value[:1], len(reply.Value))
	}
	must(0, stream.CloseSend())
	fmt.Println("end:", stream.RecvMsg(&reply), stream.Trailer()["count"])
}
