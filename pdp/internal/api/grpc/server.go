// Package grpcapi is the gRPC door. It only translates.
package grpcapi

import (
	"context"
	"crypto/tls"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Transport gives the options that make grpc-go quick on small calls, for calls of up to callBytes.
func Transport(callBytes int) []grpc.ServerOption {
	// Twice a call's limit, so that one a little over it is told why. There is always room for a part of a policy.
	messageBytes := max(2*callBytes, 1<<20)
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(messageBytes),
		messageLimit{bytes: messageBytes},
		grpc.MaxHeaderListSize(64 << 10),
		// Workers keep their grown stacks. A call that finds none free gets a goroutine of its own.
		grpc.NumStreamWorkers(128),
		// Fixed windows spare the pings with which grpc-go sizes them. A stream's is what it can
		// send before it is admitted, and grows to the size of the message that is being read.
		grpc.StaticStreamWindowSize(64 << 10),
		// A connection's is about what it can deliver before any of its calls is looked at.
		grpc.StaticConnWindowSize(512 << 10),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
	}
}

// messageLimit tells NewServer the limit that Transport has set.
type messageLimit struct {
	grpc.EmptyServerOption
	bytes int
}

// NewServer gives a server with every service, and with health and reflection, which alone need no
// credential. Its options must include Transport's.
func NewServer(service *service.Service, healthy *health.Server, options ...grpc.ServerOption) *grpc.Server {
	g := guard{pdp: service, unread: map[string]bool{}}
	for _, option := range options {
		if limit, ok := option.(messageLimit); ok {
			g.messageBytes = limit.bytes
		}
	}
	way := &entrance{refusal: service.StatusOf(ledger.ErrOverloaded).Err()}
	server := grpc.NewServer(append(options,
		grpc.InTapHandle(way.admit), grpc.ChainUnaryInterceptor(g.unary), grpc.ChainStreamInterceptor(g.stream))...)
	registrar := lateReading{server, g.unread}
	Register(registrar, service)
	healthpb.RegisterHealthServer(registrar, healthy)
	reflection.Register(server)
	return server
}

// lateReading registers services whose unary methods leave their requests for the guard to read.
// grpc-go would read each one whole before any interceptor could ask who sent it.
type lateReading struct {
	server  *grpc.Server
	methods map[string]bool
}

func (r lateReading) RegisterService(service *grpc.ServiceDesc, implementation any) {
	late := *service
	late.Methods = slices.Clone(service.Methods)
	for i, method := range service.Methods {
		r.methods["/"+service.ServiceName+"/"+method.MethodName] = true
		late.Methods[i].Handler = func(server any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			return method.Handler(server, ctx, func(any) error { return nil }, intercept)
		}
	}
	r.server.RegisterService(&late, implementation)
}

// Register adds Assent's services to a server that puts each call's caller in its context.
func Register(server grpc.ServiceRegistrar, service *service.Service) {
	assentv1.RegisterPolicyServiceServer(server, &runners{pdp: service})
	assentv1.RegisterReviewServiceServer(server, &reviewers{pdp: service})
	assentv1.RegisterAuditServiceServer(server, &auditors{pdp: service})
	assentv1.RegisterAdminServiceServer(server, &admins{pdp: service})
	registerSignIn(server, service)
}

// guard authenticates each call, reads its request if there is room, and turns its error into a status.
type guard struct {
	pdp          *service.Service
	messageBytes int
	unread       map[string]bool // by method
}

// publicBytes is the largest message that is read without a credential.
const publicBytes = 4 << 10

func isPublic(method string) bool {
	return strings.HasPrefix(method, "/grpc.health.") || strings.HasPrefix(method, "/grpc.reflection.")
}

func (g guard) unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (resp any, err error) {
	defer g.finish(&err)
	limit := publicBytes
	if !isPublic(info.FullMethod) {
		if ctx, err = g.authenticate(ctx); err != nil {
			return nil, err
		}
		limit = g.messageBytes
	}
	if g.unread[info.FullMethod] {
		taken, err := Read(ctx, req.(proto.Message), limit)
		if err != nil {
			return nil, err
		}
		defer taken.GiveBack()
	}
	return handle(ctx, req)
}

func (g guard) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer g.finish(&err)
	if isPublic(info.FullMethod) {
		return handle(server, &publicStream{stream})
	}
	ctx, err := g.authenticate(stream.Context())
	if err != nil {
		return err
	}
	return handle(server, &authenticatedStream{stream, ctx})
}

func (g guard) authenticate(ctx context.Context) (context.Context, error) {
	if headers := metadata.ValueFromIncomingContext(ctx, "authorization"); len(headers) > 0 {
		who, err := g.pdp.Authenticate(ctx, strings.Join(headers, ",")) // two headers make no one token
		return identity.With(ctx, who), err
	}
	var state *tls.ConnectionState
	if p, ok := peer.FromContext(ctx); ok {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok {
			state = &info.State
		}
	}
	who, err := g.pdp.AuthenticateConnection(state)
	return identity.With(ctx, who), err
}

func (g guard) finish(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
	}
	if _, isStatus := status.FromError(*err); !isStatus {
		*err = g.pdp.StatusOf(*err).Err()
	}
}

type authenticatedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s *authenticatedStream) Context() context.Context { return s.ctx }

type publicStream struct{ grpc.ServerStream }

func (s *publicStream) RecvMsg(message any) error {
	_, err := readNext(s.Context(), message.(proto.Message), publicBytes) // it takes no room
	return err
}
