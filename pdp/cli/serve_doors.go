package cli

import (
	"context"

	"github.com/assent-pdp/assent/pdp/internal/api/authzen"
	"github.com/assent-pdp/assent/pdp/internal/api/envoy"
	httpapi "github.com/assent-pdp/assent/pdp/internal/api/http"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/internal/telemetry"
)

type serveDoors struct {
	AuthZEN bool `name:"authzen" help:"Answer OpenID AuthZEN evaluations on the HTTP address."`
	Envoy   bool `help:"Answer Envoy's external authorisation on the gRPC address."`
}

func (d *serveDoors) configure(config *server.Config, observer *telemetry.Observer) {
	limits := config.Service.CallLimits
	config.Doors = append(config.Doors, func(_ context.Context, s *server.Server) error {
		gate := httpapi.Gate{Service: s.Service, Limits: limits, Observe: observer.Interceptor("http")}
		httpapi.Mount(s.Mux, gate)
		if d.AuthZEN {
			authzen.Mount(s.Mux, gate, observer.Service(s.Service), s.PublicURL)
		}
		if d.Envoy {
			envoy.Register(s.GRPC, gate, observer.Service(s.Service))
		}
		return nil
	})
}
