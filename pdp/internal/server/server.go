// Package server puts a whole server together: data folder, ledger, service and doors.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"

	grpcapi "github.com/assent-pdp/assent/pdp/internal/api/grpc"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Config holds a server's settings.
type Config struct {
	DataDir string
	// Database is the URL of a PostgreSQL database for the ledger. Without it, the ledger is a file in DataDir.
	Database string
	// Listen is the gRPC address. Port 0 picks a free one.
	Listen string
	// HTTP is the address of the inbox and the other HTTP doors.
	HTTP string
	// PublicURL is where people reach the HTTP address, if not directly.
	PublicURL string
	// Doors are opened once the service is up, before the first call is served.
	Doors []Door
	// GRPCOptions are added to the gRPC server's own. Their interceptors run outside authentication.
	GRPCOptions []grpc.ServerOption
	// TLS holds on both addresses.
	TLS TLSFiles
	// AllowPlaintext lets an address other than loopback be served without TLS.
	AllowPlaintext bool

	Ledger ledger.Config
	// Service has its first three fields filled in by Start.
	Service service.Config
	Logger  *slog.Logger
}

// Door adds routes, gRPC services or background work to a server that is starting.
type Door func(context.Context, *Server) error

// Server is a running server.
type Server struct {
	Service   *service.Service
	Ledger    *ledger.Ledger
	Key       *rootkey.Key
	Directory *identity.Directory
	Logger    *slog.Logger
	// Addr and HTTPAddr are the addresses that it is listening on.
	Addr, HTTPAddr string
	// PublicURL starts every link, and has no slash at its end.
	PublicURL string

	// GRPC and Mux are for doors to add to.
	GRPC *grpc.Server
	Mux  *http.ServeMux

	config  Config
	tls     *tls.Config // nil without TLS
	health  *health.Server
	failed  chan error
	closers []func() error // in order of opening
	closing sync.Once
}

// Start makes the data folder if need be, and returns once the server is listening.
func Start(ctx context.Context, config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Ledger.Logger, config.Service.Logger = config.Logger, config.Logger
	config.Service.CallLimits = cmp.Or(config.Service.CallLimits, call.DefaultLimits)
	s := &Server{config: config, Logger: config.Logger, Mux: http.NewServeMux(), health: health.NewServer(), failed: make(chan error, 1)}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	if s.tls, err = s.watchTLS(ctx); err != nil {
		return err
	}
	// Listen first: a second server started by mistake must not get as far as activating a policy.
	grpcListener, err := s.listen("--listen", s.config.Listen)
	if err != nil {
		return err
	}
	httpListener, err := s.listen("--http", s.config.HTTP)
	if err != nil {
		return err
	}
	s.Addr, s.HTTPAddr = grpcListener.Addr().String(), httpListener.Addr().String()
	if s.PublicURL, err = s.publicURL(); err != nil {
		return err
	}
	s.config.Service.ReviewURL = func(id string) string { return s.PublicURL + "/reviews/" + id }

	if err := s.openService(ctx); err != nil {
		return err
	}
	options := append(grpcapi.Transport(s.config.Service.CallLimits.Bytes), s.config.GRPCOptions...)
	if s.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.tls)))
	}
	s.GRPC = grpcapi.NewServer(s.Service, s.health, options...)
	for _, open := range s.config.Doors {
		if err := open(ctx, s); err != nil {
			return err
		}
	}
	s.followHealth()
	s.serveGRPC(grpcListener)
	s.serveHTTP(httpListener)
	s.OnClose(func() error { s.Service.Drain(); return nil })
	return nil
}

// OnClose adds a step to Close, to run before the steps that were added earlier.
func (s *Server) OnClose(closer func() error) { s.closers = append(s.closers, closer) }

// Failed yields the error that has stopped a door.
func (s *Server) Failed() <-chan error { return s.failed }

// Close ends long polls, finishes the calls under way, and writes what the log is owed.
func (s *Server) Close() (err error) {
	s.closing.Do(func() {
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer())
		}
	})
	return err
}

func (s *Server) openService(ctx context.Context) (err error) {
	dir, config := s.config.DataDir, &s.config.Service
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("the data folder: %w", err)
	}
	if config.Directory, err = identity.Open(dir); err != nil {
		return err
	}
	store, err := OpenStore(ctx, dir, s.config.Database)
	if err != nil {
		return err
	}
	if s.Ledger, err = ledger.Open(ctx, store, s.config.Ledger); err != nil {
		return err
	}
	s.OnClose(s.Ledger.Close)
	config.Ledger = s.Ledger
	if err := s.checkOrigin(ctx); err != nil {
		return err
	}
	if config.Key, err = s.readKey(ctx); err != nil {
		return err
	}
	s.Key, s.Directory = config.Key, config.Directory
	if err := s.openPermitKeys(ctx); err != nil {
		return err
	}
	if s.Service, err = service.New(ctx, *config); err != nil {
		return err
	}
	s.OnClose(func() error { s.Service.Close(); return nil })
	s.noteOrigin(ctx)
	return nil
}
