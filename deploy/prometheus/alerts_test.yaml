# promtool test rules alerts_test.yaml
# A check with no exp_alerts expects silence.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a restart is not an outage, and another program is not Pawl
    interval: 1m
    input_series:
      - {series: 'up{job="pawl", instance="a"}', values: 1 0 1 0x9}
      - {series: 'up{job="node", instance="a"}', values: 0x12}
    alert_rule_test:
      - {alertname: PawlDown, eval_time: 2m}
      - alertname: PawlDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: pawl, instance: a}
            exp_annotations:
              summary: "a does not answer"
              runbook: docs/runbooks.md#a-node-or-a-runner-is-down

  - name: a runner that stays unhealthy is named with its node
    interval: 1m
    input_series:
      - {series: 'pawl_runner_healthy{job="pawl", instance="a", pipeline="p"}', values: 0x9}
      - {series: 'pawl_runner_healthy{job="pawl", instance="b", pipeline="p"}', values: 1x9}
    alert_rule_test:
      - {alertname: PawlRunnerUnhealthy, eval_time: 1m}
      - alertname: PawlRunnerUnhealthy
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: pawl, instance: a, pipeline: p}
            exp_annotations:
              summary: "p is failed or wedged on a"
              runbook: docs/runbooks.md#a-node-or-a-runner-is-down

  - name: a short loss of the store passes
    interval: 1m
    input_series:
      - {series: 'pawl_store_up{job="pawl", instance="a"}', values: 1 0 1 0x9}
    alert_rule_test:
      - {alertname: PawlStoreDown, eval_time: 2m}
      - alertname: PawlStoreDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: pawl, instance: a}
            exp_annotations:
              summary: "a cannot reach its store"
              runbook: docs/runbooks.md#a-dependency-is-down

  - name: two nodes that wait make one alert
    interval: 1m
    input_series:
      - {series: 'pawl_waiting{job="pawl", instance="a", pipeline="p"}', values: 1x9}
      - {series: 'pawl_waiting{job="pawl", instance="b", pipeline="p"}', values: 1x9}
      - {series: 'pawl_waiting{job="pawl", instance="a", pipeline="q"}', values: 0x9}
    alert_rule_test:
      - {alertname: PawlDependencyDown, eval_time: 4m}
      - alertname: PawlDependencyDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: pawl, pipeline: p}
            exp_annotations:
              summary: "p is waiting for something that is down"
              runbook: docs/runbooks.md#a-dependency-is-down

  - name: one failure to publish passes
    interval: 1m
    input_series:
      - {series: 'pawl_publish_failures_total{job="pawl", instance="a", pipeline="p", class="timeout"}', values: 0+5x20}
      - {series: 'pawl_publish_failures_total{job="pawl", instance="a", pipeline="q", class="timeout"}', values: 0 1x20}
    alert_rule_test:
      - {alertname: PawlPublishingFails, eval_time: 5m}
      - alertname: PawlPublishingFails
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p, class: timeout}
            exp_annotations:
              summary: "p fails to publish: timeout"
              runbook: docs/runbooks.md#a-dependency-is-down

  - name: lag that grows or stands is a backlog, unless it is small or paused
    interval: 1m
    input_series:
      - {series: 'pawl_lag_records{job="pawl", instance="a", pipeline="p"}', values: 2000+100x30}
      - {series: 'pawl_lag_bytes{job="pawl", instance="a", pipeline="q"}', values: 5000000x30}
      - {series: 'pawl_lag_records{job="pawl", instance="a", pipeline="backfill"}', values: 900000-1000x30}
      - {series: 'pawl_lag_records{job="pawl", instance="a", pipeline="small"}', values: 10+1x30}
      - {series: 'pawl_lag_records{job="pawl", instance="a", pipeline="paused"}', values: 2000+100x30}
      - {series: 'pawl_paused{job="pawl", instance="a", pipeline="paused"}', values: 1x30}
      - {series: 'pawl_paused{job="pawl", instance="a", pipeline="p"}', values: 0x30}
    alert_rule_test:
      - {alertname: PawlBacklog, eval_time: 10m}
      - alertname: PawlBacklog
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p}
            exp_annotations:
              summary: "p is behind, and is not catching up"
              runbook: docs/runbooks.md#backlog
          - exp_labels: {severity: warning, job: pawl, pipeline: q}
            exp_annotations:
              summary: "q is behind, and is not catching up"
              runbook: docs/runbooks.md#backlog

  - name: an outbox is late after five minutes
    interval: 1m
    input_series:
      - {series: 'pawl_outbox_lag_seconds{job="pawl", instance="a", pipeline="p"}', values: 0+60x20}
      - {series: 'pawl_outbox_lag_seconds{job="pawl", instance="a", pipeline="q"}', values: 2x20}
    alert_rule_test:
      - {alertname: PawlOutboxLate, eval_time: 8m}
      - alertname: PawlOutboxLate
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p}
            exp_annotations:
              summary: "A row has waited for p for 12m 0s"
              runbook: docs/runbooks.md#backlog

  - name: overdue jobs count once, however many nodes see them
    interval: 1m
    input_series:
      - {series: 'pawl_jobs_overdue{job="pawl", instance="a", type="mail"}', values: 7x20}
      - {series: 'pawl_jobs_overdue{job="pawl", instance="b", type="mail"}', values: 7x20}
    alert_rule_test:
      - {alertname: PawlJobsOverdue, eval_time: 9m}
      - alertname: PawlJobsOverdue
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, type: mail}
            exp_annotations:
              summary: "7 jobs of mail are overdue"
              runbook: docs/runbooks.md#backlog

  - name: saturation is the share of all workers' time
    interval: 1m
    input_series:
      - {series: 'pawl_worker_busy_seconds_total{job="pawl", instance="a", pipeline="p"}', values: 0+228x30}
      - {series: 'pawl_workers{job="pawl", instance="a", pipeline="p"}', values: 4x30}
      - {series: 'pawl_worker_busy_seconds_total{job="pawl", instance="a", pipeline="q"}', values: 0+228x30}
      - {series: 'pawl_workers{job="pawl", instance="a", pipeline="q"}', values: 8x30}
    alert_rule_test:
      - {alertname: PawlWorkersSaturated, eval_time: 10m}
      - alertname: PawlWorkersSaturated
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p}
            exp_annotations:
              summary: "The workers of p are 95% busy"
              runbook: docs/runbooks.md#backlog

  - name: the rebalances of one rollout pass
    interval: 1m
    input_series:
      - {series: 'pawl_rebalances_total{job="pawl", instance="a", pipeline="p"}', values: 0+2x30}
      - {series: 'pawl_rebalances_total{job="pawl", instance="a", pipeline="q"}', values: 0 2 4 6x27}
    alert_rule_test:
      - {alertname: PawlRebalancing, eval_time: 5m}
      - alertname: PawlRebalancing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p}
            exp_annotations:
              summary: "The partitions of p keep moving"
              runbook: docs/runbooks.md#backlog

  - name: a transaction is old after ten minutes
    interval: 1m
    input_series:
      - {series: 'pawl_oldest_transaction_seconds{job="pawl", instance="a"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: PawlOldTransaction, eval_time: 12m}
      - alertname: PawlOldTransaction
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl}
            exp_annotations:
              summary: "A transaction has been open in PostgreSQL for 20m 0s"
              runbook: docs/runbooks.md#backlog

  - name: a pause is forgotten after six hours
    interval: 1m
    input_series:
      - {series: 'pawl_paused{job="pawl", instance="a", pipeline="p"}', values: 1x400}
      - {series: 'pawl_paused{job="pawl", instance="a", pipeline="q"}', values: 0x400}
    alert_rule_test:
      - {alertname: PawlLeftPaused, eval_time: 5h}
      - alertname: PawlLeftPaused
        eval_time: 6h1m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p}
            exp_annotations:
              summary: "p has been paused or suspended for hours"
              runbook: docs/runbooks.md#backlog

  - name: incidents count once, however many nodes see them
    interval: 1m
    input_series:
      - {series: 'pawl_incidents{job="pawl", instance="a", type="mail"}', values: 3x9}
      - {series: 'pawl_incidents{job="pawl", instance="b", type="mail"}', values: 3x9}
      - {series: 'pawl_incidents{job="pawl", instance="a", type="bill"}', values: 0x9}
    alert_rule_test:
      - {alertname: PawlIncidents, eval_time: 4m}
      - alertname: PawlIncidents
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, type: mail}
            exp_annotations:
              summary: "3 jobs of mail have no attempts left"
              runbook: docs/runbooks.md#exhausted-retries

  - name: new incidents add up over the nodes
    interval: 1m
    input_series:
      - {series: 'pawl_jobs_total{job="pawl", instance="a", type="mail", outcome="incident"}', values: 0+5x20}
      - {series: 'pawl_jobs_total{job="pawl", instance="b", type="mail", outcome="incident"}', values: 0+5x20}
      - {series: 'pawl_jobs_total{job="pawl", instance="a", type="bill", outcome="done"}', values: 0+900x20}
    alert_rule_test:
      - {alertname: PawlManyIncidents, eval_time: 5m}
      - alertname: PawlManyIncidents
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: pawl, type: mail}
            exp_annotations:
              summary: "Jobs of mail are running out of attempts in bulk"
              runbook: docs/runbooks.md#mass-retry

  - name: dead letters alert until they are dealt with
    interval: 1m
    input_series:
      - {series: 'pawl_dead_letters{job="pawl", instance="a", pipeline="p"}', values: 2x9 0x9}
    alert_rule_test:
      - {alertname: PawlDeadLetters, eval_time: 12m}
      - alertname: PawlDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl, pipeline: p}
            exp_annotations:
              summary: "p has 2 dead letters"
              runbook: docs/runbooks.md#replay

  - name: a rollout may take an hour
    interval: 1m
    input_series:
      - {series: 'pawl_build_info{job="pawl", instance="a", version="1"}', values: 1x70}
      - {series: 'pawl_build_info{job="pawl", instance="b", version="2"}', values: 1x70}
      - {series: 'pawl_build_info{job="pawl", instance="c", version="2"}', values: 1x70}
    alert_rule_test:
      - {alertname: PawlMixedVersions, eval_time: 30m}
      - alertname: PawlMixedVersions
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, job: pawl}
            exp_annotations:
              summary: "The nodes run 2 versions of Pawl"
              runbook: docs/runbooks.md#upgrade
