// Package telemetry tells an operator's tools how a server is doing: probes, Prometheus metrics and
// OpenTelemetry traces. Nothing that a caller wrote becomes a label, and no args, state or token
// reaches a span.
package telemetry

import (
	"context"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"google.golang.org/grpc"

	"github.com/assent-pdp/assent/pdp/internal/server"
)

// Observer watches one server.
type Observer struct {
	registry  *prometheus.Registry
	calls     *callMetrics
	decisions *decisionMetrics
	tracer    *tracer // nil when traces are off
}

// Attach has a server that is about to start observed, and gives it the probes and /metrics.
func Attach(config *server.Config, traces Traces) *Observer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	o := &Observer{registry: registry, calls: newCallMetrics(registry), decisions: newDecisionMetrics(registry)}

	watch := o.Interceptor("grpc")
	config.GRPCOptions = append(config.GRPCOptions, grpc.ChainUnaryInterceptor(watch), grpc.ChainStreamInterceptor(forStreams(watch)))
	config.Doors = append(config.Doors, func(ctx context.Context, s *server.Server) (err error) {
		mountProbes(s)
		s.Mux.Handle("GET /metrics", o.scrapeHandler(s))
		o.tracer, err = startTracer(ctx, s, traces)
		return err
	})
	return o
}

// Interceptor watches the calls that come through a door. Their errors must be gRPC statuses, and
// their methods' names the server's own.
func (o *Observer) Interceptor(door string) grpc.UnaryServerInterceptor {
	methods := o.calls.ofDoor(door)
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
		if strings.HasPrefix(info.FullMethod, "/grpc.") { // health and reflection
			return handle(ctx, request)
		}
		began := sinceStart()
		if o.tracer == nil {
			reply, err = handle(ctx, request)
		} else {
			reply, err = o.tracer.trace(ctx, door, info.FullMethod, request, handle)
		}
		methods.get(info.FullMethod).record(err, sinceStart()-began)
		if err == nil {
			o.decisions.record(request, reply)
		}
		return reply, err
	}
}

func forStreams(watch grpc.UnaryServerInterceptor) grpc.StreamServerInterceptor {
	return func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		_, err := watch(stream.Context(), nil, &grpc.UnaryServerInfo{FullMethod: info.FullMethod}, func(context.Context, any) (any, error) {
			return nil, handle(service, stream)
		})
		return err
	}
}
