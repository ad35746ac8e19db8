package telemetry

import (
	"fmt"
	"net/http"

	"github.com/assent-pdp/assent/pdp/internal/server"
)

// mountProbes adds the two routes that need no credential. A failing store makes a server unready
// but not dead: it recovers unaided, and a restart would not mend the store.
func mountProbes(s *server.Server) {
	s.Mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answerProbe(w, "") })
	s.Mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { answerProbe(w, whyUnready(s)) })
}

func whyUnready(s *server.Server) string {
	select {
	case <-s.Service.Draining():
		return "the server is stopping"
	default:
	}
	if !s.Ledger.Healthy() {
		return "the ledger's store is unavailable"
	}
	return ""
}

func answerProbe(w http.ResponseWriter, trouble string) {
	w.Header().Set("Cache-Control", "no-store")
	if trouble != "" {
		http.Error(w, trouble, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
