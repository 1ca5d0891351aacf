# Scrapes the three nodes of deploy/compose/cluster.yaml from the host.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One job for each cluster. The alerts match names that start with highwater.
  - job_name: highwater
    static_configs:
      - targets: ["127.0.0.1:9404", "127.0.0.1:9405", "127.0.0.1:9406"]
