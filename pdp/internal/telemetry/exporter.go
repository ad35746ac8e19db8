package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
)

// Traces says where spans go. Empty fields come from the standard OTEL_ variables. If those name no collector
// either, traces are off.
type Traces struct {
	// Endpoint is a collector's base URL, as in OTEL_EXPORTER_OTLP_ENDPOINT.
	Endpoint string
}

// client returns nil if traces are off.
func (t Traces) client() (otlptrace.Client, error) {
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	endpoint := cmp.Or(t.Endpoint, otlpVariable("ENDPOINT"))
	turnedOff := exporter == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true")
	if (turnedOff && t.Endpoint == "") || (endpoint == "" && exporter == "") {
		return nil, nil
	}
	if exporter != "" && exporter != "otlp" && t.Endpoint == "" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: it must be otlp or none", exporter)
	}
	// The exporters would ignore a bad URL and send to their default.
	base, err := url.Parse(endpoint)
	if endpoint != "" && (err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https")) {
		return nil, fmt.Errorf("--otlp-endpoint or OTEL_EXPORTER_OTLP_ENDPOINT is %q: "+
			"it must be a URL like http://localhost:4318", endpoint)
	}

	protocol := otlpVariable("PROTOCOL")
	switch {
	case protocol == "grpc" && t.Endpoint != "":
		return otlptracegrpc.NewClient(otlptracegrpc.WithEndpointURL(t.Endpoint)), nil
	case protocol == "grpc":
		return otlptracegrpc.NewClient(), nil
	case protocol != "" && protocol != "http/protobuf":
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: it must be http/protobuf or grpc", protocol)
	case t.Endpoint != "":
		return otlptracehttp.NewClient(otlptracehttp.WithEndpointURL(base.JoinPath("v1/traces").String())), nil
	default:
		return otlptracehttp.NewClient(), nil
	}
}

func otlpVariable(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// exporter returns nil if traces are off.
func (t Traces) exporter(ctx context.Context) (*otlptrace.Exporter, error) {
	client, err := t.client()
	if client == nil {
		return nil, err
	}
	return otlptrace.New(ctx, client)
}
