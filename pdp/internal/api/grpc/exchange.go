package grpcapi

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// exchange is one call, from its headers to its reply. It is also the call's context, which is how it gets from admit
// to the handler.
type exchange struct {
	context.Context
	server     *Server
	method     *method
	conn       *admission.Conn
	credential credential
	who        *identity.Principal // nil until it is known

	// Either call or refusal is set.
	call      *admission.Call
	refusal   error
	unclaimed *list.Element

	stream grpc.ServerStream
	handle grpc.UnaryHandler
	reply  sizedReply
}

type exchangeKey struct{}

func (x *exchange) Value(key any) any {
	if key == (exchangeKey{}) {
		return x
	}
	return x.Context.Value(key)
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// begin starts a handler's part of a call. Unless it fails, the handler must call end.
func begin(stream grpc.ServerStream) (*exchange, error) {
	x := exchangeOf(stream.Context())
	if x.call != nil && !x.server.unclaimed.claim(x) {
		return nil, x.Err()
	}
	x.stream = stream
	return x, nil
}

func (x *exchange) end() {
	if x.call != nil {
		x.call.Done()
	}
}

func (s *Server) unaryHandler(m *method, generated grpc.MethodHandler) grpc.StreamHandler {
	// The generated handler would decode first. Here the request is read only after authentication.
	leaveEmpty := func(any) error { return nil }
	intercept := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		exchangeOf(ctx).handle = next
		return s.config.Observe(ctx, request, &m.info, runUnary)
	}
	return func(implementation any, stream grpc.ServerStream) error {
		x, err := begin(stream)
		if err != nil {
			return err
		}
		defer x.end()
		reply, err := generated(implementation, stream.Context(), leaveEmpty, intercept)
		if err != nil {
			return err
		}
		return x.send(reply.(proto.Message))
	}
}

func runUnary(ctx context.Context, request any) (_ any, err error) {
	x := exchangeOf(ctx)
	defer x.finish(&err)
	if err := x.identify(ctx); err != nil {
		return nil, err
	}
	ctx = identity.With(ctx, x.who)
	if x.method.kind == admission.Waiting {
		err = service.OnNewStack(func() error { return x.readRequest(request.(proto.Message)) })
	} else {
		err = x.readRequest(request.(proto.Message))
	}
	switch {
	case err == nil:
		return x.handle(ctx, request)
	case x.method.denier != nil:
		return x.method.denier.Deny(ctx, err)
	case x.method.isProbe() && (x.refusal != nil || errors.Is(err, errCrowded)):
		return x.handle(ctx, request) // an empty request asks about the whole server, which is all that it knows of
	default:
		return nil, err
	}
}

// readRequest reads the one message of a unary call, and waits for the call's turn.
func (x *exchange) readRequest(request proto.Message) error {
	if x.refusal != nil {
		return x.refusal
	}
	err := x.read(request)
	if errors.Is(err, io.EOF) {
		return service.BadRequest(errors.New("the call has no request message"))
	}
	if err != nil {
		return err
	}
	return x.call.AwaitTurn(x)
}

func (s *Server) streamHandler(m *method, handle grpc.StreamHandler) grpc.StreamHandler {
	return func(implementation any, stream grpc.ServerStream) error {
		x, err := begin(stream)
		if err != nil {
			return err
		}
		defer x.end()
		_, err = s.config.Observe(stream.Context(), nil, &m.info, func(ctx context.Context, _ any) (_ any, err error) {
			defer x.finish(&err)
			if err := x.identify(ctx); err != nil {
				return nil, err
			}
			if x.refusal != nil {
				return nil, x.refusal
			}
			return nil, handle(implementation, &admittedStream{stream, x, identity.With(ctx, x.who)})
		})
		return err
	}
}

// admittedStream has the caller in its context, and reads each message within the limits.
type admittedStream struct {
	grpc.ServerStream
	x   *exchange
	ctx context.Context
}

func (s *admittedStream) Context() context.Context { return s.ctx }

func (s *admittedStream) RecvMsg(message any) error {
	defer s.x.call.ReleaseMemory() // the pool must not wait for the sender's next message
	return s.x.read(message.(proto.Message))
}

// finish turns a panic or an error into a status.
func (x *exchange) finish(err *error) {
	if panicked := recover(); panicked != nil {
		*err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
	}
	if _, isStatus := status.FromError(*err); !isStatus {
		*err = x.server.config.Service.StatusOf(*err).Err()
	}
}

// send sends a unary call's reply. grpc-go queues a reply without limit, so a large one first waits for room.
func (x *exchange) send(reply proto.Message) (err error) {
	x.reply = sizedReply{message: reply, size: proto.Size(reply)}
	if x.reply.size > admission.SmallBytes && x.call != nil {
		// A compressed copy would stay in the queue after its room was given back.
		if err := grpc.SetSendCompressor(x.stream.Context(), encoding.Identity); err != nil {
			return err
		}
		if x.reply.release, err = x.call.ReserveReply(x, x.reply.size); err != nil {
			return err
		}
	}
	return x.stream.SendMsg(&x.reply)
}
