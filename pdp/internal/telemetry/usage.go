package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
)

var refusalsDesc = prometheus.NewDesc(
	"assent_refusals_total", "Calls that were refused, or connections closed, at a limit.", []string{"limit"}, nil)

// usageCollector reports what callers hold, and which limits they have reached.
func usageCollector(a *admission.Controller) prometheus.Collector {
	return prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		usage := a.Usage()
		var g gauges
		g.add("assent_connections", "Open connections, to both addresses.", float64(usage.Connections), nil)
		g.add("assent_calls_under_way", "Calls under way, other than long polls.", float64(usage.Calls), nil)
		g.add("assent_waiters", "Long polls that are open.", float64(usage.Waiters), nil)
		g.collect(to)
		for limit, count := range usage.Refusals {
			to <- prometheus.MustNewConstMetric(refusalsDesc, prometheus.CounterValue, float64(count), limit)
		}
	})
}
