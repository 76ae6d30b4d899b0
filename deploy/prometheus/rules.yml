# docs/monitoring.md says what to do about each alert. rules_test.yml holds their tests.
groups:
  - name: gnista-cluster
    rules:
      - alert: GnistaNoLeader
        expr: (sum(gnista_master_leader) or vector(0)) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No master leads, so nothing can be submitted or restarted."}
      - alert: GnistaMasterDown
        expr: max(gnista_master_members) - count(gnista_master_leader) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} of the quorum's masters do not answer."}
      - alert: GnistaLeaderFlapping
        expr: max(increase(gnista_master_leader_changes_total[15m])) > 5
        labels: {severity: warning}
        annotations: {summary: "The masters keep electing a new leader."}
      - alert: GnistaWorkerFenced
        expr: max(increase(gnista_master_workers_fenced_total[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A worker missed its session, and its processes have moved."}
      - alert: GnistaApplicationWaiting
        expr: max(gnista_master_applications{state="waiting"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "An application has waited ten minutes for cores or memory."}
      - alert: GnistaApplicationFailed
        expr: max(increase(gnista_master_applications_failed_total{mode="cluster"}[10m])) > 0
        labels: {severity: critical}
        annotations: {summary: "An application has failed, and will not be restarted."}
      - alert: GnistaDriverRestarting
        expr: max(increase(gnista_master_driver_restarts_total[15m])) > 3
        labels: {severity: critical}
        annotations: {summary: "A supervised driver keeps dying."}

  - name: gnista-queries
    rules:
      - alert: GnistaQueryFailed
        expr: gnista_query_active == 0 and increase(gnista_query_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "The query {{ $labels.query }} has failed."}
      - alert: GnistaQueryStalled
        expr: gnista_query_running_batch_seconds > 600
        labels: {severity: critical}
        annotations: {summary: "A batch of {{ $labels.query }} has run for over ten minutes."}
      - alert: GnistaBacklogGrowing
        expr: deriv(gnista_query_backlog[10m]) > 0 and min_over_time(gnista_query_backlog[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The query {{ $labels.query }} reads more slowly than its input arrives."}
      - alert: GnistaWatermarkStuck
        expr: deriv(gnista_query_watermark_lag_seconds[15m]) > 0.99 and increase(gnista_query_input_rows_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The query {{ $labels.query }} reads rows, but its watermark stands still."}
      - alert: GnistaLateRows
        expr: rate(gnista_query_late_rows_total[10m]) > 0.01 * rate(gnista_query_input_rows_total[10m])
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of the rows of {{ $labels.query }} come after the watermark."}
      - alert: GnistaBadRows
        expr: increase(gnista_query_bad_rows_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The query {{ $labels.query }} has met records that it cannot decode."}
      - alert: GnistaStateGrowing
        expr: min_over_time(gnista_query_state_bytes[1h]) > 1.5 * max_over_time(gnista_query_state_bytes[1h] offset 6h) and gnista_query_state_bytes > 2^30
        labels: {severity: warning}
        annotations: {summary: "The state of {{ $labels.query }} has grown by half in six hours."}
      - alert: GnistaExecutorsLost
        expr: increase(gnista_driver_executors_lost_total[15m]) > 3
        labels: {severity: warning}
        annotations: {summary: "An application keeps losing executors."}
      - alert: GnistaHandshakesRefused
        expr: increase(gnista_rpc_refused_handshakes_total[10m]) > 10
        labels: {severity: warning}
        annotations: {summary: "Connections are being refused: {{ $labels.reason }}."}
