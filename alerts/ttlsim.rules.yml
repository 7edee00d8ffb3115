# Alerts on the metrics of `ttlsim watch`. The watch reports a cause only once its looks agree, so most need no long `for`.
groups:
  - name: ttlsim
    rules:
      # A cache that is meant to fill its limit has no urgent cause.
      - alert: TtlsimMemoryFullSoon
        expr: ttlsim_full_in_seconds < 86400 and ignoring (cause, prefix, severity) ttlsim_cause{severity="urgent"}
        labels:
          severity: critical
        annotations:
          summary: 'Memory is full in {{ $value | humanizeDuration }}.'
          description: Raise maxmemory to gain time, and stop the growth that the watch's page names.

      - alert: TtlsimMemoryLeaks
        expr: ttlsim_cause{cause=~"no-ttl-growth|growth", severity!="minor"}
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: 'Memory keeps growing{{ with $labels.prefix }}, in {{ . }}{{ end }}.'
          description: Give those keys a TTL or a shorter one, or trim them if they are collections, as the watch's page says.

      - alert: TtlsimStaleMemoryHigh
        expr: ttlsim_cause{cause="stale-keys", severity!="minor"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'Keys that are past their TTL hold much memory{{ with $labels.prefix }}, most of all {{ . }}{{ end }}.'
          description: Run `ttlsim diagnose --url` for the setting that frees them, or start the watch with --reclaim.

      - alert: TtlsimEventsLate
        expr: ttlsim_cause{cause="late-events", severity!="minor"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'A client waits for expired events, and they come late{{ with $labels.prefix }} for {{ . }}{{ end }}.'
          description: Give those keys a database of their own, or start the watch with --reclaim.

      - alert: TtlsimWatchDown
        expr: ttlsim_up == 0 or up{job="ttlsim"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The watch is down, or cannot reach its server.
          description: Read the last lines of the watch's log, which say why; until it is back, no other ttlsim alert can fire.
