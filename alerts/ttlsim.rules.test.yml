# promtool test rules alerts/ttlsim.rules.test.yml
rule_files: [ttlsim.rules.yml]
tests:
  - name: memory that fills is an alert, unless it is far off or a cache that is warming
    interval: 1m
    input_series:
      - { series: 'ttlsim_full_in_seconds{instance="leak", node="n1"}', values: 7200x70 }
      - { series: 'ttlsim_cause{instance="leak", node="n1", cause="no-ttl-growth", prefix="job:*", severity="urgent"}', values: 1x70 }
      - { series: 'ttlsim_full_in_seconds{instance="leak", node="n2"}', values: 900000x70 }
      - { series: 'ttlsim_cause{instance="leak", node="n2", cause="growth", severity="worth-fixing"}', values: 1x70 }
      - { series: 'ttlsim_full_in_seconds{instance="cache"}', values: 600x70 }
      - { series: 'ttlsim_cause{instance="cache", cause="growth", prefix="page:*", severity="minor"}', values: 1x70 }
    alert_rule_test:
      - eval_time: 1m
        alertname: TtlsimMemoryFullSoon
        exp_alerts:
          - exp_labels: { instance: leak, node: n1, severity: critical }
            exp_annotations:
              summary: Memory is full in 2h 0m 0s.
              description: Raise maxmemory to gain time, and stop the growth that the watch's page names.
      - { eval_time: 59m, alertname: TtlsimMemoryLeaks }
      - eval_time: 61m
        alertname: TtlsimMemoryLeaks
        exp_alerts:
          - exp_labels: { instance: leak, node: n1, cause: no-ttl-growth, prefix: 'job:*', severity: warning }
            exp_annotations:
              summary: Memory keeps growing, in job:*.
              description: &leak Give those keys a TTL or a shorter one, or trim them if they are collections, as the watch's page says.
          - exp_labels: { instance: leak, node: n2, cause: growth, severity: warning }
            exp_annotations: { summary: Memory keeps growing., description: *leak }

  - name: stale memory and late events are alerts while they last, unless they are minor
    interval: 1m
    input_series:
      - { series: 'ttlsim_cause{instance="a", cause="stale-keys", prefix="page:*", severity="worth-fixing"}', values: 1x15 stale }
      - { series: 'ttlsim_cause{instance="b", cause="stale-keys", prefix="page:*", severity="minor"}', values: 1x20 }
      - { series: 'ttlsim_cause{instance="b", cause="late-events", prefix="timeout:*", severity="worth-fixing"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 9m, alertname: TtlsimStaleMemoryHigh }
      - eval_time: 11m
        alertname: TtlsimStaleMemoryHigh
        exp_alerts:
          - exp_labels: { instance: a, cause: stale-keys, prefix: 'page:*', severity: warning }
            exp_annotations:
              summary: Keys that are past their TTL hold much memory, most of all page:*.
              description: Run `ttlsim diagnose --url` for the setting that frees them, or start the watch with --reclaim.
      - { eval_time: 17m, alertname: TtlsimStaleMemoryHigh }
      - eval_time: 6m
        alertname: TtlsimEventsLate
        exp_alerts:
          - exp_labels: { instance: b, cause: late-events, prefix: 'timeout:*', severity: warning }
            exp_annotations:
              summary: A client waits for expired events, and they come late for timeout:*.
              description: Give those keys a database of their own, or start the watch with --reclaim.

  - name: a watch or a server that is down is an alert, and a restart is not
    interval: 1m
    input_series:
      - { series: 'ttlsim_up{instance="server-down", job="ttlsim"}', values: 1 0x5 }
      - { series: 'up{instance="watch-down", job="ttlsim"}', values: 1 0x5 }
      - { series: 'ttlsim_up{instance="restarted", job="ttlsim"}', values: 1 1 1 0 0 1 }
      - { series: 'up{instance="other", job="node"}', values: 0x5 }
    alert_rule_test:
      - eval_time: 4m
        alertname: TtlsimWatchDown
        exp_alerts:
          - exp_labels: { instance: server-down, job: ttlsim, severity: warning }
            exp_annotations: &down
              summary: The watch is down, or cannot reach its server.
              description: Read the last lines of the watch's log, which say why; until it is back, no other ttlsim alert can fire.
          - exp_labels: { instance: watch-down, job: ttlsim, severity: warning }
            exp_annotations: *down
