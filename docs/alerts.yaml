# Prometheus rules for Assent. They expect its scrape job to be called assent.
# Every replica reports the ledger's own figures alike, so those rules take the max.
groups:
  - name: assent-server
    rules:
      - alert: AssentDown
        expr: up{job="assent"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. It is down, or refuses the scraper's token."
      - alert: AssentStoreFailing
        expr: assent_store_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its store, so it issues no permits. Its output has the cause."
      - alert: AssentStoreBehind
        expr: assent_store_behind == 1
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} has lost commits. Bring them back, or run `assent ledger accept-loss`."
      - alert: AssentRetentionFailing
        expr: assent_retention_failing == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot prune old entries. See `assent status`."
      - alert: AssentPolicyErrors
        expr: sum by (job) (increase(assent_policy_errors_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The policy is failing on calls, which are denied. See `assent audit list --reason policy_error`."
      - alert: AssentPolicyReloadFailing
        expr: assent_policy_reload_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The policy folder on {{ $labels.instance }} does not load, so an earlier policy holds. See `assent policy status`."
      - alert: AssentRPCsFailing
        expr: |
          sum by (job, instance) (rate(assent_rpcs_total{code=~"Internal|Unavailable|ResourceExhausted"}[5m]))
            / sum by (job, instance) (rate(assent_rpcs_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its RPCs."
      - alert: AssentCallersRefused
        expr: sum by (job, instance, limit) (rate(assent_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A caller of {{ $labels.instance }} keeps reaching its limit of {{ $labels.limit }}. The server's output names it."
      - alert: AssentQueueFilling
        expr: assent_queue_depth > 512
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue on {{ $labels.instance }} is over half full. At 1,024 it refuses calls."
      - alert: AssentVerifySlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le)
            (rate(assent_rpc_duration_seconds_bucket{method="assent.v1.PolicyService/Verify"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One Verify in a hundred on {{ $labels.instance }} takes over 250 ms. Look at the store's latency."

  - name: assent-work
    rules:
      - alert: AssentDenyRateHigh
        expr: |
          sum by (job) (increase(assent_decisions_total{decision="deny"}[30m]))
            / (sum by (job) (increase(assent_decisions_total[30m])) > 20) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are denied. See `assent audit list --decision deny`."
      - alert: AssentReviewWaiting
        expr: max by (job) (assent_oldest_pending_review_age_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "A review has waited {{ $value | humanizeDuration }}. `assent status` names it."
      - alert: AssentReviewsExpiring
        expr: max by (job) (assent_activity_last_day{what="reviews_expired"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "In the last day, {{ $value }} reviews expired unanswered. Are the approvers told of them?"
      - alert: AssentApprovalsUnused
        expr: max by (job) (assent_activity_last_day{what="approvals_unused"}) > 0
        labels: {severity: info}
        annotations:
          summary: "In the last day, {{ $value }} approvals ended unused. Runners give up too soon, or the facts move too fast."
      - alert: AssentPermitsUnreported
        # Running effects are unreported too, so this goes by their share.
        expr: |
          max by (job) (assent_activity_last_day{what="unreported"})
            / max by (job) (assent_activity_last_day{what="permits"}) > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last day's permits have no report. A runner is crashing, or does not call Report."
      - alert: AssentToolNeverSucceeds
        expr: max by (job) (assent_tools_without_success) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} tools get permits and never succeed. `assent status` names them."
      - alert: AssentConflictsFrequent
        expr: |
          max by (job) (assent_activity_last_day{what="conflicts"})
            / (max by (job) (assent_activity_last_day{what="permits"}) > 20) > 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last day's writes met a conflict. Runners may be reading stale state."
      - alert: AssentNotificationsLate
        expr: max by (job, destination) (assent_oldest_undelivered_notification_age_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} is {{ $value | humanizeDuration }} behind. `assent status` has its last error."
      - alert: AssentNotificationsAbandoned
        expr: max by (job, destination) (delta(assent_abandoned_notifications[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Notifications to {{ $labels.destination }} were given up on."
