package connect

import (
	"context"
	"fmt"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const serviceName = "spark.connect.SparkConnectService"

// request is what every call's message has.
type request interface {
	proto.Message
	GetSessionId() string
	GetUserContext() *pb.UserContext
}

func (s *Server) service() *grpc.ServiceDesc {
	return &grpc.ServiceDesc{ServiceName: serviceName, Streams: []grpc.StreamDesc{
		method(s, "ExecutePlan", opens, (*client).execute),
		method(s, "ReattachExecute", joins, (*client).reattach),
		method(s, "AddArtifacts", opens, (*client).addArtifacts),
		method(s, "AnalyzePlan", opens, unary((*client).analyze)),
		method(s, "Config", opens, unary((*client).configure)),
		method(s, "ArtifactStatus", opens, unary((*client).artifactStatus)),
		method(s, "Interrupt", opens, unary((*client).interrupt)),
		method(s, "FetchErrorDetails", joins, unary((*client).errorDetails)),
		method(s, "ReleaseExecute", releases, unary((*client).releaseExecute)),
		method(s, "ReleaseSession", releases, unary((*client).release)),
	}}
}

// method serves a call in the session that its first message names. On the wire, a unary call is a stream of one.
func method[M any, R interface {
	*M
	request
}](s *Server, name string, how arrival, handle func(*client, R, grpc.ServerStream) error) grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: name, ServerStreams: true, ClientStreams: true, Handler: func(_ any, call grpc.ServerStream) error {
		if err := s.authenticate(call.Context()); err != nil {
			return err
		}
		first := R(new(M))
		if err := call.RecvMsg(first); err != nil {
			return err
		}
		c, err := s.clientOf(first, how)
		if err != nil {
			return asStatus(err, nil)
		}
		defer c.leave()
		return asStatus(s.guard(func() error {
			if err := checkMessage(first); err != nil {
				return err
			}
			return handle(c, first, call)
		}), &c.errors)
	}}
}

func unary[R request, A proto.Message](handle func(*client, context.Context, R) (A, error)) func(*client, R, grpc.ServerStream) error {
	return func(c *client, r R, call grpc.ServerStream) error {
		answer, err := handle(c, call.Context(), r)
		if err != nil {
			return err
		}
		return call.SendMsg(answer)
	}
}

// refusal unwinds a translator to the nearest guard.
type refusal struct{ err error }

// guard turns a refusal into its error, and keeps any other panic from ending the other sessions.
func (s *Server) guard(job func() error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.err
		default:
			s.logger.Error("a request has met a fault in Gnista", "panic", r, "stack", string(debug.Stack()))
			err = sqlerr.New("INTERNAL_ERROR", "%s. This is a fault in Gnista; the server's log has the stack.", fmt.Sprint(r))
		}
	}()
	return job()
}
