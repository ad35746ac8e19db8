// Package telemetry tells an operator's tools how a server is doing: probes, Prometheus metrics and
// OpenTelemetry traces. Nothing that a caller wrote becomes a label, and no args, state or token
// reaches a span.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"google.golang.org/grpc"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Observer records the metrics and traces of one server.
type Observer struct {
	registry  *prometheus.Registry
	calls     *callMetrics
	decisions *decisionMetrics
	tracer    *tracer // nil when traces are off
}

// New returns an observer, which the caller must close. If traces is nil, it records only metrics.
func New(ctx context.Context, traces *Traces, logger *slog.Logger) (_ *Observer, err error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	o := &Observer{registry: registry, calls: newCallMetrics(registry), decisions: newDecisionMetrics(registry)}
	if traces != nil {
		if o.tracer, err = startTracer(ctx, *traces, logger); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// Close sends the spans that are still buffered.
func (o *Observer) Close() {
	if o.tracer != nil {
		o.tracer.close()
	}
}

// Mount adds the probes and /metrics.
func (o *Observer) Mount(mux *http.ServeMux, s *service.Service, l *ledger.Ledger, a *admission.Controller) {
	o.registry.MustRegister(usageCollector(a))
	mountProbes(mux, s, l)
	mux.Handle("GET /metrics", o.scrapeHandler(s, l))
}

// Interceptor observes the calls of one protocol, "grpc" or "http". Their errors must be gRPC statuses.
// Method names become labels, so they must come from the server's routes and never from the caller.
func (o *Observer) Interceptor(protocol string) grpc.UnaryServerInterceptor {
	methods := o.calls.forProtocol(protocol)
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if strings.HasPrefix(info.FullMethod, "/grpc.") { // health and reflection
			return handle(ctx, req)
		}
		var (
			reply any
			err   error
		)
		began := sinceStart()
		if o.tracer == nil {
			reply, err = handle(ctx, req)
		} else {
			reply, err = o.tracer.trace(ctx, protocol, info.FullMethod, req, handle)
		}
		methods.get(info.FullMethod).record(err, sinceStart()-began)
		if err == nil {
			o.decisions.record(req, reply)
		}
		return reply, err
	}
}
