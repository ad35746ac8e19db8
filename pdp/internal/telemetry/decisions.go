package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

type decisionMetrics struct {
	allowed, needsReview, denied, policyErrors prometheus.Counter
}

func newDecisionMetrics(registry prometheus.Registerer) *decisionMetrics {
	decisions := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "assent_decisions_total", Help: "Decisions that this server has given, dry runs aside.",
	}, []string{"decision"})
	return &decisionMetrics{
		allowed:     decisions.WithLabelValues("allow"),
		needsReview: decisions.WithLabelValues("needs_review"),
		denied:      decisions.WithLabelValues("deny"),
		policyErrors: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "assent_policy_errors_total",
			Help: "Calls that this server denied because the policy failed on them.",
		}),
	}
}

// record counts the decisions in any RPC's reply.
func (m *decisionMetrics) record(request, reply any) {
	switch reply := reply.(type) {
	case *assentv1.VerifyResponse:
		m.count(reply.GetDecision(), reply.GetReasons())
	case *assentv1.CheckResponse:
		if !request.(*assentv1.CheckRequest).GetDryRun() {
			m.count(reply.GetDecision(), reply.GetReasons())
		}
	case *assentv1.CheckBatchResponse:
		if !request.(*assentv1.CheckBatchRequest).GetDryRun() {
			for _, result := range reply.GetResults() {
				m.count(result.GetDecision(), result.GetReasons())
			}
		}
	}
}

func (m *decisionMetrics) count(decision assentv1.Decision, reasons []*assentv1.Reason) {
	switch decision {
	case approval.Allow:
		m.allowed.Inc()
	case approval.NeedsReview:
		m.needsReview.Inc()
	default:
		m.denied.Inc()
		if len(reasons) > 0 && reasons[0].GetCode() == approval.CodePolicyError {
			m.policyErrors.Inc()
		}
	}
}

// Service counts decisions for AuthZEN and Envoy. Their replies are not Assent's messages, so the interceptor
// cannot see the decisions in them.
type Service struct {
	*service.Service
	observer *Observer
}

// Service returns a service whose Verify is observed.
func (o *Observer) Service(service *service.Service) Service { return Service{service, o} }

// Verify counts the decision, and adds it to the span under way.
func (s Service) Verify(
	ctx context.Context, who *identity.Principal, request *assentv1.VerifyRequest,
) (*assentv1.VerifyResponse, error) {
	reply, err := s.Service.Verify(ctx, who, request)
	if err == nil {
		s.observer.decisions.record(request, reply)
		describe(trace.SpanFromContext(ctx), request, reply)
	}
	return reply, err
}
