// Package grpcapi serves the gRPC API. It translates to and from the service, and decides nothing.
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

// Transport returns the options that make grpc-go quick on small calls, for calls of up to callBytes.
func Transport(callBytes int) []grpc.ServerOption {
	// Twice a call's limit, so that a call just over it gets a clear error. At least 1 MiB, to fit one part of a
	// policy.
	messageBytes := max(2*callBytes, 1<<20)
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(messageBytes),
		messageLimit{bytes: messageBytes},
		grpc.MaxHeaderListSize(64 << 10),
		// Workers keep their grown stacks. A call that finds none free gets a goroutine of its own.
		grpc.NumStreamWorkers(128),
		// Fixed windows avoid the pings that grpc-go sends to size them. The stream window is what a caller can
		// send before the server agrees to read it; it then grows to fit the message.
		grpc.StaticStreamWindowSize(64 << 10),
		// The connection window is roughly what a connection can deliver before any of its calls is looked at.
		grpc.StaticConnWindowSize(512 << 10),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{
			MinTime:             10 * time.Second,
			PermitWithoutStream: true,
		}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
	}
}

// messageLimit tells NewServer the limit that Transport has set.
type messageLimit struct {
	grpc.EmptyServerOption
	bytes int
}

// NewServer returns a server with all of Assent's services, plus health and reflection. Only those two need no
// credential. The options must include Transport's.
func NewServer(service *service.Service, healthy *health.Server, options ...grpc.ServerOption) *grpc.Server {
	i := interceptor{service: service, unread: map[string]bool{}}
	for _, option := range options {
		if limit, ok := option.(messageLimit); ok {
			i.messageBytes = limit.bytes
		}
	}
	limiter := &concurrencyLimiter{overloaded: service.StatusOf(ledger.ErrOverloaded).Err()}
	server := grpc.NewServer(append(options,
		grpc.InTapHandle(limiter.accept),
		grpc.ChainUnaryInterceptor(i.unary),
		grpc.ChainStreamInterceptor(i.stream),
	)...)
	registrar := deferredReads{server, i.unread}
	Register(registrar, service)
	healthpb.RegisterHealthServer(registrar, healthy)
	reflection.Register(server)
	return server
}

// deferredReads registers services whose unary methods leave their requests for the interceptor to read. Otherwise
// grpc-go would read each request in full before anything could check who sent it.
type deferredReads struct {
	server  *grpc.Server
	methods map[string]bool
}

func (r deferredReads) RegisterService(service *grpc.ServiceDesc, implementation any) {
	late := *service
	late.Methods = slices.Clone(service.Methods)
	for i, method := range service.Methods {
		r.methods["/"+service.ServiceName+"/"+method.MethodName] = true
		late.Methods[i].Handler = func(
			server any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor,
		) (any, error) {
			return method.Handler(server, ctx, func(any) error { return nil }, intercept)
		}
	}
	r.server.RegisterService(&late, implementation)
}

// Register adds Assent's services to a server that puts each call's caller in its context.
func Register(server grpc.ServiceRegistrar, service *service.Service) {
	assentv1.RegisterPolicyServiceServer(server, &policyServer{service: service})
	assentv1.RegisterReviewServiceServer(server, &reviewServer{service: service})
	assentv1.RegisterAuditServiceServer(server, &auditServer{service: service})
	assentv1.RegisterAdminServiceServer(server, &adminServer{service: service})
	registerSignIn(server, service)
}

// interceptor authenticates each call, reads its request if memory allows, and turns its error into a status.
type interceptor struct {
	service      *service.Service
	messageBytes int
	unread       map[string]bool // by method
}

// publicBytes is the largest message that is read without a credential.
const publicBytes = 4 << 10

func isPublic(method string) bool {
	return strings.HasPrefix(method, "/grpc.health.") || strings.HasPrefix(method, "/grpc.reflection.")
}

func (i interceptor) unary(
	ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
) (resp any, err error) {
	defer i.finish(&err)
	limit := publicBytes
	if !isPublic(info.FullMethod) {
		if ctx, err = i.authenticate(ctx); err != nil {
			return nil, err
		}
		limit = i.messageBytes
	}
	if i.unread[info.FullMethod] {
		reserved, err := Read(ctx, req.(proto.Message), limit)
		if err != nil {
			return nil, err
		}
		defer reserved.Release()
	}
	return handle(ctx, req)
}

func (i interceptor) stream(
	server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler,
) (err error) {
	defer i.finish(&err)
	if isPublic(info.FullMethod) {
		return handle(server, &publicStream{stream})
	}
	ctx, err := i.authenticate(stream.Context())
	if err != nil {
		return err
	}
	return handle(server, &authenticatedStream{stream, ctx})
}

func (i interceptor) authenticate(ctx context.Context) (context.Context, error) {
	if headers := metadata.ValueFromIncomingContext(ctx, "authorization"); len(headers) > 0 {
		who, err := i.service.Authenticate(ctx, strings.Join(headers, ",")) // two headers are never a valid token
		return identity.With(ctx, who), err
	}
	var state *tls.ConnectionState
	if p, ok := peer.FromContext(ctx); ok {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok {
			state = &info.State
		}
	}
	who, err := i.service.AuthenticateConnection(state)
	return identity.With(ctx, who), err
}

func (i interceptor) finish(err *error) {
	if panicked := recover(); panicked != nil {
		*err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
	}
	if _, isStatus := status.FromError(*err); !isStatus {
		*err = i.service.StatusOf(*err).Err()
	}
}

type authenticatedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s *authenticatedStream) Context() context.Context { return s.ctx }

type publicStream struct{ grpc.ServerStream }

func (s *publicStream) RecvMsg(message any) error {
	_, err := readNext(s.Context(), message.(proto.Message), publicBytes) // nothing is reserved for a public call
	return err
}
