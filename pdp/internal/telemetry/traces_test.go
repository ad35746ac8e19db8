package telemetry_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/internal/telemetry"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// collector takes spans over both of OTLP's protocols.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mu    sync.Mutex
	spans []*tracepb.Span
	text  string
}

func (c *collector) Export(
	_ context.Context, request *collectorpb.ExportTraceServiceRequest,
) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text += request.String()
	c.spans = append(c.spans, request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()...)
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func newCollector(t *testing.T) *collector {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	c := new(collector)
	overHTTP := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v1/traces", r.URL.Path)
		body, _ := io.ReadAll(r.Body)
		request := new(collectorpb.ExportTraceServiceRequest)
		assert.NoError(t, proto.Unmarshal(body, request))
		_, _ = c.Export(r.Context(), request)
	}))
	t.Cleanup(overHTTP.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	overGRPC := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(overGRPC, c)
	go func() { _ = overGRPC.Serve(listener) }()
	t.Cleanup(overGRPC.Stop)
	c.httpURL, c.grpcURL = overHTTP.URL, "http://"+listener.Addr().String()
	return c
}

func traced(t *testing.T, endpoint string) *pdptest.Server {
	return pdptest.Start(t, func(config *server.Config) { config.Traces = &telemetry.Traces{Endpoint: endpoint} })
}

func attributes(span *tracepb.Span) map[string]string {
	all := map[string]string{}
	for _, pair := range span.GetAttributes() {
		all[pair.GetKey()] = pair.GetValue().GetStringValue()
	}
	return all
}

func TestTraces_ContinueTheCallers_AndHoldNothingPrivate(t *testing.T) {
	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	c := newCollector(t)
	s := traced(t, c.httpURL)
	s.Push(pdptest.Rego(`allow if input.tool == "create_refund"`, pdptest.AnyTool))
	runner, call := s.Runner("bot"), pdptest.Refund("private-request", `"private-arg"`)
	call.Resource, call.Note, call.StateJson = "private-resource", "private-note", `{"fact": "private-state"}`
	ctx := metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+traceID+"-"+parentID+"-01")
	allowed, err := runner.Verify(ctx, &assentv1.VerifyRequest{Call: call, Audience: "billing"})
	require.NoError(t, err)
	call.RequestId, call.Tool = "", "private-tool"
	verify(t, runner, call)
	call.ArgsJson = `{"private-key": 1, "private-key": 2}`
	_, err = runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: call})
	require.ErrorContains(t, err, "private-key")
	require.NoError(t, s.Close())

	require.Len(t, c.spans, 3)
	assert.Equal(t, "assent.v1.PolicyService/Verify", c.spans[0].GetName())
	assert.Equal(t, traceID, hex.EncodeToString(c.spans[0].GetTraceId()))
	assert.Equal(t, parentID, hex.EncodeToString(c.spans[0].GetParentSpanId()))
	assert.Subset(t, attributes(c.spans[0]), map[string]string{
		"assent.decision": "allow", "assent.tool": "create_refund", "assent.permit_id": allowed.GetPermit().GetId(),
	})
	assert.Equal(t, "deny", attributes(c.spans[1])["assent.decision"])
	assert.Equal(t, "InvalidArgument", attributes(c.spans[2])["assent.code"])
	for _, private := range []string{"private", s.Token("bot", identity.Runner), allowed.GetPermit().GetToken()} {
		assert.NotContains(t, c.text, private)
	}
}

func TestTraces_FollowTheStandardVariables(t *testing.T) {
	for variables, want := range map[string]int{
		"":                                  0,
		"OTEL_EXPORTER_OTLP_ENDPOINT=$HTTP": 1,
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=$HTTP/v1/traces":                 1,
		"OTEL_EXPORTER_OTLP_ENDPOINT=$GRPC OTEL_EXPORTER_OTLP_PROTOCOL=grpc": 1,
		"OTEL_EXPORTER_OTLP_ENDPOINT=$HTTP OTEL_SDK_DISABLED=true":           0,
		"OTEL_EXPORTER_OTLP_ENDPOINT=$HTTP OTEL_TRACES_EXPORTER=none":        0,
		"OTEL_EXPORTER_OTLP_ENDPOINT=$HTTP OTEL_TRACES_SAMPLER=always_off":   0,
	} {
		t.Run(variables, func(t *testing.T) {
			c := newCollector(t)
			urls := strings.NewReplacer("$HTTP", c.httpURL, "$GRPC", c.grpcURL)
			for pair := range strings.FieldsSeq(urls.Replace(variables)) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			s := traced(t, "")
			verify(t, s.Runner("bot"), pdptest.Refund("r", 1))
			require.NoError(t, s.Close())
			assert.Len(t, c.spans, want)
		})
	}
}

func TestTraces_BadSetting_StopsTheServerAndIsNamed(t *testing.T) {
	c := newCollector(t)
	for name, value := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT": strings.TrimPrefix(c.httpURL, "http://"),
		"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
		"OTEL_TRACES_EXPORTER":        "zipkin",
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.httpURL)
			t.Setenv(name, value)
			config := server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"}
			config.Traces = &telemetry.Traces{}
			_, err := server.Start(t.Context(), config)
			assert.ErrorContains(t, err, name)
		})
	}
}
