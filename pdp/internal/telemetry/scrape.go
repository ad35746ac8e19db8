package telemetry

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// readTimeout is well under Prometheus's 10 seconds, so that a scrape during a stall loses only the ledger's
// figures.
const readTimeout = 4 * time.Second

// scrapeHandler needs a credential, since the metrics reveal as much as GetStatus.
func (o *Observer) scrapeHandler(s *service.Service, l *ledger.Ledger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		who, err := s.Authenticate(r.Context(), r.Header.Get("Authorization"))
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		if err := service.Require(who, identity.Metrics); err != nil && !who.Has(identity.Auditor) {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		call, err := admission.ConnOf(r).Admit(who, admission.Ordinary)
		if err == nil {
			defer call.Done()
			err = call.AwaitTurn(r.Context())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
		defer cancel()
		now := prometheus.NewRegistry()
		now.MustRegister(prometheus.CollectorFunc(readGauges(ctx, s, l).collect))
		promhttp.HandlerFor(prometheus.Gatherers{o.registry, now}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// gauges are read afresh for each scrape.
type gauges []prometheus.Metric

func (g *gauges) add(name, help string, value float64, labels prometheus.Labels) {
	desc := prometheus.NewDesc(name, help, nil, labels)
	*g = append(*g, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value))
}

func (g gauges) collect(to chan<- prometheus.Metric) {
	for _, gauge := range g {
		to <- gauge
	}
}

// gaugeReader has the roles that the service asks for. The scraper has neither, and sees only the figures.
var gaugeReader = &identity.Principal{ID: "metrics", Roles: []identity.Role{identity.Admin, identity.Auditor}}

func readGauges(ctx context.Context, s *service.Service, l *ledger.Ledger) (g gauges) {
	g.add("assent_queue_depth", "Commands that wait for this server's next commit.", float64(l.Waiting()), nil)
	g.add("assent_policy_info", "The active policy, as this server last saw it.",
		1, prometheus.Labels{"version": l.Active().Version})
	if policy, err := s.GetPolicy(ctx, gaugeReader, &assentv1.GetPolicyRequest{OmitSource: true}); err == nil {
		g.add("assent_policy_reload_failing", "1 while this server's policy folder does not load.",
			flag(policy.GetFolderError() != ""), nil)
	}
	reply, err := s.GetStatus(ctx, gaugeReader, &assentv1.GetStatusRequest{})
	g.add("assent_store_healthy", "1 while this server can read and write its store.",
		flag(reply.GetStatus().GetStoreHealthy()), nil)
	g.add("assent_store_behind", "1 while the store lacks commits that were acknowledged.", flag(l.Behind() != nil),
		nil)
	if err == nil {
		g.add("assent_retention_failing", "1 while this server cannot prune for --retain.",
			flag(reply.GetStatus().GetRetentionError() != ""), nil)
	}
	if err == nil && !reply.GetStatus().GetPartial() {
		g.addStatus(reply.GetStatus())
	}
	return g
}

func (g *gauges) addStatus(status *assentv1.Status) {
	age := func(since *timestamppb.Timestamp) float64 {
		if since == nil {
			return 0
		}
		return max(status.GetTime().AsTime().Sub(since.AsTime()).Seconds(), 0) // a wrong clock may have dated it ahead
	}
	g.add("assent_log_entries", "Entries in the log.", float64(status.GetLogSize()), nil)
	g.add("assent_pending_reviews", "Reviews that wait for votes.", float64(status.GetPendingReviews()), nil)
	g.add("assent_oldest_pending_review_age_seconds", "How long the oldest pending review has waited.",
		age(status.GetOldestPendingSince()), nil)
	g.add("assent_live_approvals", "Approvals that wait to be used.", float64(status.GetLiveApprovals()), nil)
	g.add("assent_tools_without_success", "Tools that had permits in the last day, and no report of success.",
		float64(len(status.GetToolsWithoutSuccess())), nil)

	total := status.GetTotal().ProtoReflect()
	for i, fields := 0, total.Descriptor().Fields(); i < fields.Len(); i++ {
		g.add("assent_activity_last_day", "What happened in this hour and the 23 before it, on all servers.",
			float64(total.Get(fields.Get(i)).Int()), prometheus.Labels{"what": string(fields.Get(i).Name())})
	}
	for _, d := range status.GetDestinations() {
		labels := prometheus.Labels{"destination": d.GetName()}
		g.add("assent_undelivered_notifications", "Notifications that a destination has yet to take.",
			float64(d.GetUndelivered()), labels)
		g.add("assent_oldest_undelivered_notification_age_seconds", "How long the oldest of them has waited.",
			age(d.GetOldestUndelivered()), labels)
		g.add("assent_abandoned_notifications", "Notifications that were given up on.",
			float64(d.GetAbandoned()), labels)
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
