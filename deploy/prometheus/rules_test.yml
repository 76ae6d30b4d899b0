# Each alert is silent at one moment and fires at a later one. Run: promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'gnista_master_leader{instance="a"}', values: '1x4 0x10'}
      - {series: 'gnista_master_leader{instance="b"}', values: '0x15'}
    alert_rule_test:
      - {alertname: GnistaNoLeader, eval_time: 5m, exp_alerts: []}
      - alertname: GnistaNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No master leads, so nothing can be submitted or restarted."}
  - interval: 1m
    input_series:
      - {series: 'gnista_master_members{instance="a"}', values: '2x20'}
      - {series: 'gnista_master_leader{instance="a"}', values: '1x20'}
      - {series: 'gnista_master_leader{instance="b"}', values: '0x4 stale'}
    alert_rule_test:
      - {alertname: GnistaMasterDown, eval_time: 8m, exp_alerts: []}
      - alertname: GnistaMasterDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "1 of the quorum's masters do not answer."}
  - interval: 1m
    input_series:
      - {series: 'gnista_master_leader_changes_total', values: '1x14 2+1x15'}
    alert_rule_test:
      - {alertname: GnistaLeaderFlapping, eval_time: 16m, exp_alerts: []}
      - alertname: GnistaLeaderFlapping
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The masters keep electing a new leader."}
  - interval: 1m
    input_series:
      - {series: 'gnista_master_workers_fenced_total', values: '3x10 4x5'}
    alert_rule_test:
      - {alertname: GnistaWorkerFenced, eval_time: 9m, exp_alerts: []}
      - alertname: GnistaWorkerFenced
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A worker missed its session, and its processes have moved."}
  - interval: 1m
    input_series:
      - {series: 'gnista_master_applications{state="waiting"}', values: '1x4 0 1x15'}
    alert_rule_test:
      - {alertname: GnistaApplicationWaiting, eval_time: 12m, exp_alerts: []}
      - alertname: GnistaApplicationWaiting
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An application has waited ten minutes for cores or memory."}
  - interval: 1m
    input_series:
      - {series: 'gnista_master_applications_failed_total{mode="cluster"}', values: '2x4 stale _ 2x3 3x5'} # with a restart of the master
      - {series: 'gnista_master_applications_failed_total{mode="client"}', values: '0+1x15'}
    alert_rule_test:
      - {alertname: GnistaApplicationFailed, eval_time: 9m, exp_alerts: []}
      - alertname: GnistaApplicationFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "An application has failed, and will not be restarted."}
  - interval: 1m
    input_series:
      - {series: 'gnista_master_driver_restarts_total', values: '0x14 1+1x10'}
    alert_rule_test:
      - {alertname: GnistaDriverRestarting, eval_time: 15m, exp_alerts: []}
      - alertname: GnistaDriverRestarting
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A supervised driver keeps dying."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_active{query="q"}', values: '1x4 0x10'}
      - {series: 'gnista_query_failures_total{query="q"}', values: '0x7 1x7'}
    alert_rule_test:
      - {alertname: GnistaQueryFailed, eval_time: 6m, exp_alerts: []}
      - alertname: GnistaQueryFailed
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, query: q}
            exp_annotations: {summary: "The query q has failed."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_running_batch_seconds{query="q"}', values: '0+60x15'}
    alert_rule_test:
      - {alertname: GnistaQueryStalled, eval_time: 9m, exp_alerts: []}
      - alertname: GnistaQueryStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, query: q}
            exp_annotations: {summary: "A batch of q has run for over ten minutes."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_backlog{query="q"}', values: '3000-100x29 100+100x40'}
    alert_rule_test:
      - {alertname: GnistaBacklogGrowing, eval_time: 29m, exp_alerts: []}
      - alertname: GnistaBacklogGrowing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, query: q}
            exp_annotations: {summary: "The query q reads more slowly than its input arrives."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_watermark_lag_seconds{query="q"}', values: '10+60x90'}
      - {series: 'gnista_query_input_rows_total{query="q"}', values: '0x40 100+100x50'}
    alert_rule_test:
      - {alertname: GnistaWatermarkStuck, eval_time: 40m, exp_alerts: []}
      - alertname: GnistaWatermarkStuck
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, query: q}
            exp_annotations: {summary: "The query q reads rows, but its watermark stands still."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_late_rows_total{query="q"}', values: '0+5x24 200+100x25'}
      - {series: 'gnista_query_input_rows_total{query="q"}', values: '0+1000x50'}
    alert_rule_test:
      - {alertname: GnistaLateRows, eval_time: 24m, exp_alerts: []}
      - alertname: GnistaLateRows
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, query: q}
            exp_annotations: {summary: "Over 1% of the rows of q come after the watermark."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_bad_rows_total{query="q"}', values: '7x10 8x5'}
    alert_rule_test:
      - {alertname: GnistaBadRows, eval_time: 9m, exp_alerts: []}
      - alertname: GnistaBadRows
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, query: q}
            exp_annotations: {summary: "The query q has met records that it cannot decode."}
  - interval: 1m
    input_series:
      - {series: 'gnista_query_state_bytes{query="q"}', values: '2e9x450 4e9x100'}
    alert_rule_test:
      - {alertname: GnistaStateGrowing, eval_time: 8h, exp_alerts: []}
      - alertname: GnistaStateGrowing
        eval_time: 9h
        exp_alerts:
          - exp_labels: {severity: warning, query: q}
            exp_annotations: {summary: "The state of q has grown by half in six hours."}
  - interval: 1m
    input_series:
      - {series: 'gnista_driver_executors_lost_total', values: '0x14 1+1x10'}
    alert_rule_test:
      - {alertname: GnistaExecutorsLost, eval_time: 15m, exp_alerts: []}
      - alertname: GnistaExecutorsLost
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An application keeps losing executors."}
  - interval: 1m
    input_series:
      - {series: 'gnista_rpc_refused_handshakes_total{reason="secret"}', values: '0x9 1 6+5x10'}
    alert_rule_test:
      - {alertname: GnistaHandshakesRefused, eval_time: 10m, exp_alerts: []}
      - alertname: GnistaHandshakesRefused
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, reason: secret}
            exp_annotations: {summary: "Connections are being refused: secret."}
