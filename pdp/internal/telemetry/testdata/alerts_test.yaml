# For `promtool test rules`: a healthy hour, and then everything goes wrong.
rule_files: [../../../../docs/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="assent"}', values: 1x60 0x90}
      - {series: 'assent_store_healthy', values: 1x60 0x90}
      - {series: 'assent_store_behind', values: 0x60 1x90}
      - {series: 'assent_retention_failing', values: 0x60 1x90}
      - {series: 'assent_policy_errors_total', values: 0x60 1+1x90}
      - {series: 'assent_policy_reload_failing', values: 0x60 1x90}
      - {series: 'assent_rpcs_total{code="OK"}', values: 0+100x151}
      - {series: 'assent_rpcs_total{code="Unavailable"}', values: 0x60 0+10x90}
      - {series: 'assent_refusals_total{limit="calls"}', values: 0x60 0+10x90}
      - {series: 'assent_queue_depth', values: 10x60 900x90}
      - {series: 'assent_rpc_duration_seconds_bucket{method="assent.v1.PolicyService/Verify", le="0.25"}', values: 0+10x60 600x90}
      - {series: 'assent_rpc_duration_seconds_bucket{method="assent.v1.PolicyService/Verify", le="1"}', values: 0+10x151}
      - {series: 'assent_rpc_duration_seconds_bucket{method="assent.v1.PolicyService/Verify", le="+Inf"}', values: 0+10x151}
      - {series: 'assent_decisions_total{decision="allow"}', values: 0+10x151}
      - {series: 'assent_decisions_total{decision="deny"}', values: 0+1x60 60+50x90}
      - {series: 'assent_oldest_pending_review_age_seconds', values: 0+50x151}
      - {series: 'assent_activity_last_day{what="reviews_expired"}', values: 0x60 2x90}
      - {series: 'assent_activity_last_day{what="approvals_unused"}', values: 0x60 2x90}
      - {series: 'assent_activity_last_day{what="permits"}', values: 100x151}
      - {series: 'assent_activity_last_day{what="unreported"}', values: 2x60 30x90}
      - {series: 'assent_tools_without_success', values: 0x60 1x90}
      - {series: 'assent_activity_last_day{what="conflicts"}', values: 2x60 30x90}
      - {series: 'assent_oldest_undelivered_notification_age_seconds{destination="pager"}', values: 0x60 0+60x90}
      - {series: 'assent_abandoned_notifications{destination="pager"}', values: 3x120 4x30}
    promql_expr_test:
      - {eval_time: 60m, expr: ALERTS, exp_samples: []}
      - eval_time: 150m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="AssentDown"}', value: 1}
          - {labels: '{alertname="AssentStoreFailing"}', value: 1}
          - {labels: '{alertname="AssentStoreBehind"}', value: 1}
          - {labels: '{alertname="AssentRetentionFailing"}', value: 1}
          - {labels: '{alertname="AssentPolicyErrors"}', value: 1}
          - {labels: '{alertname="AssentPolicyReloadFailing"}', value: 1}
          - {labels: '{alertname="AssentRPCsFailing"}', value: 1}
          - {labels: '{alertname="AssentCallersRefused"}', value: 1}
          - {labels: '{alertname="AssentQueueFilling"}', value: 1}
          - {labels: '{alertname="AssentVerifySlow"}', value: 1}
          - {labels: '{alertname="AssentDenyRateHigh"}', value: 1}
          - {labels: '{alertname="AssentReviewWaiting"}', value: 1}
          - {labels: '{alertname="AssentReviewsExpiring"}', value: 1}
          - {labels: '{alertname="AssentApprovalsUnused"}', value: 1}
          - {labels: '{alertname="AssentPermitsUnreported"}', value: 1}
          - {labels: '{alertname="AssentToolNeverSucceeds"}', value: 1}
          - {labels: '{alertname="AssentConflictsFrequent"}', value: 1}
          - {labels: '{alertname="AssentNotificationsLate"}', value: 1}
          - {labels: '{alertname="AssentNotificationsAbandoned"}', value: 1}
