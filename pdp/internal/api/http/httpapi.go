// Package httpapi serves every RPC as JSON at POST /assent.v1.Service/Method. It decides nothing.
package httpapi

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	grpcapi "github.com/assent-pdp/assent/pdp/internal/api/grpc"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Mount adds a route for each RPC of the gRPC API.
func Mount(mux *http.ServeMux, middleware Middleware) {
	grpcapi.Register(registrar{mux, middleware}, middleware.Service)
}

type registrar struct {
	mux        *http.ServeMux
	middleware Middleware
}

// RegisterService routes to the generated gRPC handlers, so that both protocols run the same code.
func (r registrar) RegisterService(service *grpc.ServiceDesc, server any) {
	for _, method := range service.Methods {
		r.route(service, method.MethodName, func(x *Exchange, name string) (any, error) {
			// The generated handler would decode first. Here the body is read only after authentication.
			leaveEmpty := func(any) error { return nil }
			decode := func(_ context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
				return x.Run(name, grpcapi.KindOf(name), req, func(ctx context.Context, req any) (any, error) {
					if err := x.decode(ctx, req.(proto.Message), r.middleware.BodyBytes()); err != nil {
						return nil, err
					}
					return next(ctx, req)
				})
			}
			return method.Handler(server, x.r.Context(), leaveEmpty, decode)
		})
	}
	for _, method := range service.Streams {
		if method.ServerStreams {
			continue // one body cannot hold its replies
		}
		r.route(service, method.StreamName, func(x *Exchange, name string) (any, error) {
			return x.Run(name, grpcapi.KindOf(name), nil, func(ctx context.Context, _ any) (any, error) {
				stream := &singleMessageStream{ctx: ctx, x: x}
				err := method.Handler(server, stream)
				return stream.reply, err
			})
		})
	}
}

func (r registrar) route(service *grpc.ServiceDesc, method string, run func(x *Exchange, name string) (any, error)) {
	name := "/" + service.ServiceName + "/" + method
	r.mux.HandleFunc("POST "+name, func(w http.ResponseWriter, request *http.Request) {
		x := r.middleware.Begin(w, request)
		reply, err := run(x, name)
		if err != nil {
			x.Answer(nil, err)
			return
		}
		x.answerMessage(reply.(proto.Message))
	})
}

// singleMessageStream is a client stream whose one message is the body. ActivatePolicy is the only such
// RPC, and it checks the caller's role before it reads.
type singleMessageStream struct {
	grpc.ServerStream
	ctx   context.Context
	x     *Exchange
	reply any
}

func (s *singleMessageStream) Context() context.Context { return s.ctx }

func (s *singleMessageStream) RecvMsg(request any) error {
	if s.x.bodyRead {
		return io.EOF
	}
	return s.x.decode(s.ctx, request.(proto.Message), base64.StdEncoding.EncodedLen(service.MaxPolicyBytes)+1<<20)
}

func (s *singleMessageStream) SendMsg(reply any) error {
	s.reply = reply
	return nil
}
