# Every node reports the same figures of the store, so those are aggregated with max, and a process's own with sum.
groups:
  - name: pawl
    rules:
      - alert: PawlDown
        expr: up{job=~"pawl.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          runbook: docs/runbooks.md#a-node-or-a-runner-is-down

      - alert: PawlRunnerUnhealthy
        expr: pawl_runner_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} is failed or wedged on {{ $labels.instance }}"
          runbook: docs/runbooks.md#a-node-or-a-runner-is-down

      - alert: PawlStoreDown
        expr: pawl_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store"
          runbook: docs/runbooks.md#a-dependency-is-down

      - alert: PawlDependencyDown
        expr: max by (job, pipeline) (pawl_waiting) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} is waiting for something that is down"
          runbook: docs/runbooks.md#a-dependency-is-down

      - alert: PawlPublishingFails
        expr: sum by (job, pipeline, class) (rate(pawl_publish_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} fails to publish: {{ $labels.class }}"
          runbook: docs/runbooks.md#a-dependency-is-down

      # A backfill has a large lag too, but one that falls.
      - alert: PawlBacklog
        expr: |
          (
            max by (job, pipeline) (pawl_lag_records > 1000 and deriv(pawl_lag_records[10m]) >= 0)
            or max by (job, pipeline) (pawl_lag_bytes > 1e6 and deriv(pawl_lag_bytes[10m]) >= 0)
          )
          unless on (job, pipeline) pawl_paused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is behind, and is not catching up"
          runbook: docs/runbooks.md#backlog

      - alert: PawlOutboxLate
        expr: max by (job, pipeline) (pawl_outbox_lag_seconds) > 300 unless on (job, pipeline) pawl_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A row has waited for {{ $labels.pipeline }} for {{ $value | humanizeDuration }}"
          runbook: docs/runbooks.md#backlog

      - alert: PawlJobsOverdue
        expr: max by (job, type) (pawl_jobs_overdue) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs of {{ $labels.type }} are overdue"
          runbook: docs/runbooks.md#backlog

      - alert: PawlWorkersSaturated
        expr: |
          sum by (job, pipeline) (rate(pawl_worker_busy_seconds_total[5m]))
          / sum by (job, pipeline) (pawl_workers > 0) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.pipeline }} are {{ $value | humanizePercentage }} busy"
          runbook: docs/runbooks.md#backlog

      - alert: PawlRebalancing
        expr: max by (job, pipeline) (increase(pawl_rebalances_total[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The partitions of {{ $labels.pipeline }} keep moving"
          runbook: docs/runbooks.md#backlog

      - alert: PawlOldTransaction
        expr: max by (job) (pawl_oldest_transaction_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A transaction has been open in PostgreSQL for {{ $value | humanizeDuration }}"
          runbook: docs/runbooks.md#backlog

      - alert: PawlLeftPaused
        expr: max by (job, pipeline) (pawl_paused) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has been paused or suspended for hours"
          runbook: docs/runbooks.md#backlog

      - alert: PawlIncidents
        expr: max by (job, type) (pawl_incidents) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs of {{ $labels.type }} have no attempts left"
          runbook: docs/runbooks.md#exhausted-retries

      - alert: PawlManyIncidents
        expr: sum by (job, type) (increase(pawl_jobs_total{outcome="incident"}[15m])) > 100
        labels: {severity: critical}
        annotations:
          summary: "Jobs of {{ $labels.type }} are running out of attempts in bulk"
          runbook: docs/runbooks.md#mass-retry

      - alert: PawlDeadLetters
        expr: max by (job, pipeline) (pawl_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has {{ $value }} dead letters"
          runbook: docs/runbooks.md#replay

      - alert: PawlMixedVersions
        expr: count by (job) (count by (job, version) (pawl_build_info)) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The nodes run {{ $value }} versions of Pawl"
          runbook: docs/runbooks.md#upgrade
