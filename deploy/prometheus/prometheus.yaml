# Give all nodes that share a store one job name: the rules and the dashboard aggregate by it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: pawl
    static_configs:
      - targets: ["127.0.0.1:7295"]
