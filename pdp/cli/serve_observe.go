package cli

import (
	"context"

	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/internal/telemetry"
)

type serveObserve struct {
	OTLPEndpoint string `name:"otlp-endpoint" placeholder:"URL" help:"Send traces to this OpenTelemetry collector. The standard OTEL_ variables work too."`

	observer *telemetry.Observer // set by configure
}

func (o *serveObserve) configure(_ context.Context, config *server.Config) error {
	o.observer = telemetry.Attach(config, telemetry.Traces{Endpoint: o.OTLPEndpoint})
	return nil
}
