package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// gRPC gets the options that its users tune it with: fixed windows, which spare it the pings that
// estimate bandwidth, and reused goroutines for its handlers.
const (
	grpcWindowBytes = 4 << 20
	grpcChunkBytes  = 256 << 10
)

// service is what protoc would generate for an Echo and a Fetch.
var service = grpc.ServiceDesc{
	ServiceName: "Bench",
	Methods: []grpc.MethodDesc{{MethodName: "Echo", Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		message := new(wrapperspb.BytesValue)
		return message, decode(message)
	}}},
	Streams: []grpc.StreamDesc{{StreamName: "Fetch", ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
		size := new(wrapperspb.Int64Value)
		check(stream.RecvMsg(size))
		for chunk := range slices.Chunk(block[:size.Value], grpcChunkBytes) {
			check(stream.SendMsg(wrapperspb.Bytes(chunk)))
		}
		return nil
	}}},
}

func serveGRPC(encrypted bool) (address string, certificate []byte) {
	options := []grpc.ServerOption{
		grpc.StaticStreamWindowSize(grpcWindowBytes), grpc.StaticConnWindowSize(grpcWindowBytes), grpc.NumStreamWorkers(uint32(runtime.NumCPU())),
	}
	if encrypted {
		public, private, err := ed25519.GenerateKey(nil)
		check(err)
		template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
		certificate = must(x509.CreateCertificate(rand.Reader, template, template, public, private))
		options = append(options, grpc.Creds(credentials.NewServerTLSFromCert(&tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private})))
	}
	server, listener := grpc.NewServer(options...), must(net.Listen("tcp", "127.0.0.1:0"))
	server.RegisterService(&service, nil)
	go func() { check(server.Serve(listener)) }()
	return listener.Addr().String(), certificate
}

func dialGRPC(s servers) client {
	ctx, security := context.Background(), insecure.NewCredentials()
	if s.Encrypted {
		roots := x509.NewCertPool()
		roots.AddCert(must(x509.ParseCertificate(s.Certificate)))
		security = credentials.NewClientTLSFromCert(roots, "")
	}
	conn := must(grpc.NewClient("passthrough:///"+s.GRPC, grpc.WithTransportCredentials(security), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(grpcWindowBytes), grpc.WithStaticConnWindowSize(grpcWindowBytes)))
	return client{
		ask: func(small []byte) ([]byte, error) {
			reply := new(wrapperspb.BytesValue)
			err := conn.Invoke(ctx, "/Bench/Echo", wrapperspb.Bytes(small), reply)
			return reply.Value, err
		},
		fetch: func(into []byte) error {
			stream := must(conn.NewStream(ctx, &service.Streams[0], "/Bench/Fetch"))
			check(errors.Join(stream.SendMsg(wrapperspb.Int64(int64(len(into)))), stream.CloseSend()))
			for chunk := new(wrapperspb.BytesValue); ; into = into[copy(into, chunk.Value):] {
				if err := stream.RecvMsg(chunk); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
			}
		},
	}
}
