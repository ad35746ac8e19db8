package server

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/assent-pdp/assent/pdp/internal/api/authzen"
	"github.com/assent-pdp/assent/pdp/internal/api/envoy"
	grpcapi "github.com/assent-pdp/assent/pdp/internal/api/grpc"
	httpapi "github.com/assent-pdp/assent/pdp/internal/api/http"
	"github.com/assent-pdp/assent/pdp/internal/inbox"
	"github.com/assent-pdp/assent/pdp/internal/telemetry"
)

// mountAPIs registers every API that is turned on, with the probes and the metrics.
func (s *Server) mountAPIs(ctx context.Context) error {
	observer, err := telemetry.New(ctx, s.config.Traces, s.Logger)
	if err != nil {
		return err
	}
	s.onClose(func() error { observer.Close(); return nil })
	observer.Mount(s.Mux, s.Service, s.Ledger, s.Admission)

	limits := s.config.Service.CallLimits
	var options []grpc.ServerOption
	if s.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.tls)))
	}
	s.GRPC = grpcapi.NewServer(grpcapi.Config{
		Service:     s.Service,
		Health:      s.health,
		CallBytes:   limits.Bytes,
		Observe:     observer.Interceptor("grpc"),
		SendTimeout: s.config.BodyTimeout,
	}, options...)

	middleware := httpapi.Middleware{
		Service:     s.Service,
		Limits:      limits,
		Observe:     observer.Interceptor("http"),
		BodyTimeout: s.config.BodyTimeout,
	}
	httpapi.Mount(s.Mux, middleware)
	if s.config.AuthZEN {
		authzen.Mount(s.Mux, middleware, observer.Service(s.Service), s.PublicURL)
	}
	if s.config.Envoy {
		envoy.Register(s.GRPC, middleware, observer.Service(s.Service))
	}
	return nil
}

func (s *Server) mountInbox() error {
	config := inbox.Config{Service: s.Service, Key: s.Key, PublicURL: s.PublicURL}
	if s.OIDC != nil {
		if err := s.OIDC.Bind(s.Directory, s.PublicURL+inbox.CallbackPath); err != nil {
			return err
		}
		config.Provider = s.OIDC
	}
	s.Logger.Info("the inbox is open: `assent review open` signs you in", "url", s.PublicURL)
	return inbox.Mount(s.Mux, config)
}
