package telemetry

import (
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// protocolLabel tells gRPC from HTTP. Users' dashboards know it by this name.
const protocolLabel = "door"

var processStart = time.Now()

// sinceStart reads only the monotonic clock, which is cheaper than time.Now.
func sinceStart() time.Duration { return time.Since(processStart) }

type callMetrics struct {
	answered *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

func newCallMetrics(registry prometheus.Registerer) *callMetrics {
	return &callMetrics{
		answered: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "assent_rpcs_total", Help: "RPCs that this server has answered.",
		}, []string{protocolLabel, "method", "code"}),
		seconds: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "assent_rpc_duration_seconds", Help: "How long this server took over an RPC.",
			Buckets: []float64{
				25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5,
			},
		}, []string{protocolLabel, "method"}),
	}
}

// protocolMetrics caches each method's series, because looking one up by its labels costs more than updating it.
type protocolMetrics struct {
	*callMetrics
	protocol string
	methods  sync.Map // of *methodMetrics, by full name
}

type methodMetrics struct {
	ok      prometheus.Counter
	byCode  *prometheus.CounterVec
	seconds prometheus.Observer
}

func (m *callMetrics) forProtocol(protocol string) *protocolMetrics {
	return &protocolMetrics{callMetrics: m, protocol: protocol}
}

func (p *protocolMetrics) get(fullMethod string) *methodMetrics {
	if known, ok := p.methods.Load(fullMethod); ok {
		return known.(*methodMetrics)
	}
	labels := prometheus.Labels{protocolLabel: p.protocol, "method": strings.TrimPrefix(fullMethod, "/")}
	m := &methodMetrics{byCode: p.answered.MustCurryWith(labels), seconds: p.seconds.With(labels)}
	m.ok = m.byCode.WithLabelValues(codes.OK.String())
	p.methods.Store(fullMethod, m)
	return m
}

func (m *methodMetrics) record(err error, took time.Duration) {
	m.seconds.Observe(took.Seconds())
	if err == nil {
		m.ok.Inc()
	} else {
		m.byCode.WithLabelValues(status.Code(err).String()).Inc()
	}
}
