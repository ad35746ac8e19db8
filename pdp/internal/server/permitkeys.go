package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/keyring"
	"github.com/assent-pdp/assent/pdp/permit"
)

// openPermitKeys has the service sign permits, and publishes the keys that check them.
func (s *Server) openPermitKeys(context.Context) error {
	ring, err := keyring.Open(s.config.DataDir, s.PublicURL)
	if err != nil {
		return err
	}
	s.config.Service.Keys = ring

	permitTTL := cmp.Or(s.config.Ledger.Limits.PermitTTL, approval.DefaultLimits.PermitTTL)
	s.Mux.HandleFunc("GET "+permit.KeysPath, func(w http.ResponseWriter, _ *http.Request) {
		// A cached copy could lack a new key, or still have a revoked one.
		w.Header().Set("Cache-Control", "no-cache")
		keys, err := ring.Published(s.Ledger.Now(), permitTTL)
		if err != nil {
			s.Logger.Error("the permit keys cannot be published", "error", err)
			http.Error(w, "the keys cannot be read: the server's output has the cause", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(keys)
	})
	return nil
}
