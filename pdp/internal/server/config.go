package server

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/identity/oidc"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/notify"
	"github.com/assent-pdp/assent/pdp/internal/policy/bundle"
	"github.com/assent-pdp/assent/pdp/internal/service"
	"github.com/assent-pdp/assent/pdp/internal/telemetry"
)

// Config holds a server's settings. Only DataDir, Listen and HTTP are required.
type Config struct {
	DataDir string
	// Database is the URL of a PostgreSQL database for the ledger. Without it, the ledger is a file in DataDir.
	Database string
	// NewLedger lets a data folder that has a key, but has served no ledger, start one in an empty store.
	NewLedger bool

	// Listen is the gRPC address. Port 0 picks a free one.
	Listen string
	// HTTP is the address of the inbox, the JSON API, the probes and the metrics.
	HTTP string
	// PublicURL is where people reach the HTTP address, if not directly.
	PublicURL string
	// TLS applies to both addresses.
	TLS TLSFiles
	// AllowPlaintext lets an address other than loopback be served without TLS.
	AllowPlaintext bool
	// BodyTimeout limits how long a gRPC message may take to arrive, or a JSON body to go either way. The default is
	// 30 seconds.
	BodyTimeout time.Duration
	// Admission limits what each caller may hold.
	Admission admission.Limits

	// AuthZEN and Envoy turn on those APIs.
	AuthZEN, Envoy bool
	// OIDC, if set, lets people sign in at an OpenID Connect provider.
	OIDC *oidc.Config
	// NotifyFile lists the destinations to notify about reviews.
	NotifyFile string
	// PolicyKeyFile, if set, is the public key that must have signed every policy.
	PolicyKeyFile string
	// Traces says where spans go. If it is nil, traces are off whatever the OTEL_ variables say.
	Traces *telemetry.Traces

	Ledger ledger.Config
	// Service needs only the policy folder and the limits. Start fills in what the service depends on.
	Service service.Config
	Logger  *slog.Logger
}

func (s *Server) configureOIDC() (err error) {
	if s.config.OIDC == nil {
		return nil
	}
	if s.OIDC, err = oidc.New(*s.config.OIDC); err != nil {
		return err
	}
	s.config.Service.Provider = s.OIDC
	return nil
}

func (s *Server) readNotifyFile() (err error) {
	if s.config.NotifyFile != "" {
		s.destinations, err = notify.ReadFile(s.config.NotifyFile)
	}
	return err
}

func (s *Server) readPolicyKey() error {
	file := s.config.PolicyKeyFile
	if file == "" {
		return nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("--policy-key: %w", err)
	}
	key, err := bundle.ParseKey(text)
	if err != nil {
		return fmt.Errorf("--policy-key %s: %w", file, err)
	}
	s.config.Service.VerifyPolicy = key.Verify
	return nil
}
