groups:
  - name: precedent
    rules:
      - alert: PrecedentNotRecording
        expr: max(precedent_leader) == 0 or absent(precedent_leader)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of Precedent is recording rollouts. Run `precedent doctor`.
      - alert: PrecedentWatchFailing
        expr: sum by (kind) (increase(precedent_watch_errors_total[5m])) > 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Precedent cannot watch {{ $labels.kind }} objects, so its verdicts may be stale. Run `precedent doctor`.
      - alert: PrecedentCertificateExpiring
        expr: min(precedent_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Precedent's certificate expires within a week, and has not been renewed. Read the operator's log.
      - alert: PrecedentSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(precedent_review_duration_seconds_bucket[5m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Precedent is slowing deploys. Give it more CPU or more replicas.
      - alert: PrecedentLosingRecords
        expr: sum(increase(precedent_failed_writes_total[10m]) + increase(precedent_dropped_writes_total[10m])) > 5 or max(precedent_failing_workloads) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Precedent cannot write its records. Read the operator's log.
      - alert: PrecedentWritesRefused
        expr: max(precedent_refused_writes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some of Precedent's writes are being refused. Run `precedent doctor` to see which, and why.
      - alert: PrecedentObjectSetAside
        expr: max(precedent_set_aside_objects) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Precedent has set an object aside after an internal error. Run `precedent doctor` to see which.
      - alert: PrecedentRecordsFull
        expr: max(precedent_records_full) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Precedent is at its cap of records, and none may be pruned. Raise retention.perCluster.
      - alert: PrecedentHindsightFailing
        expr: sum(increase(precedent_hindsight_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Precedent cannot reach Hindsight, so clusters are not sharing what they learn.
