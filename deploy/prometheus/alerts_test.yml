# promtool test rules alerts_test.yml
#
# What must stay quiet, and what must stay apart. That each alert fires is
# tested on the samples of real faults, by make test-deploy.
rule_files:
  - alerts.yml

tests:
  - name: a node that restarts and catches up raises nothing
    interval: 30s
    input_series:
      - {series: 'up{job="highwater", instance="a"}', values: 1 0 1x30}
      - {series: 'highwater_ready{job="highwater", instance="a"}', values: 1 stale 0x8 1x20}
      - {series: 'kafka_controller_kafkacontroller_activecontrollercount{job="highwater", instance="a"}', values: 1 stale 0x30}
      - {series: 'kafka_controller_kafkacontroller_activecontrollercount{job="highwater", instance="b"}', values: 0 0 1x30}
      - {series: 'kafka_controller_kafkacontroller_fencedbrokercount{job="highwater", instance="b"}', values: 0 0 1 1 0x28}
      - {series: 'kafka_server_replicamanager_underreplicatedpartitions{job="highwater", instance="b"}', values: 0 40x9 0x20}
      # A counter that starts again from zero has not risen.
      - {series: 'kafka_controller_controllerstats_uncleanleaderelections_total{job="highwater", instance="a"}', values: 2 stale 0x30}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[15m])
        eval_time: 15m
        exp_samples: []

  - name: the controller of one cluster does not hide the loss of all of another's
    interval: 1m
    input_series:
      - {series: 'kafka_controller_kafkacontroller_activecontrollercount{job="highwater-east", instance="a"}', values: 1x5}
      - {series: 'up{job="highwater-east", instance="a"}', values: 1x5}
      - {series: 'up{job="highwater-west", instance="broker"}', values: 1x5}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HighwaterNoActiveController", job="highwater-west"}', value: 1}

  - name: the same series from Apache Kafka raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="kafka", instance="a"}', values: 0x5}
      - {series: 'kafka_controller_kafkacontroller_offlinepartitionscount{job="kafka", instance="b"}', values: 9x5}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 5m
        exp_samples: []

  - name: lag that is reported by partition is added up
    interval: 1m
    input_series:
      - {series: 'kafka_consumergroup_lag{job="highwater", consumergroup="g", topic="t", partition="0"}', values: 6000x20}
      - {series: 'kafka_consumergroup_lag{job="highwater", consumergroup="g", topic="t", partition="1"}', values: 6000x20}
    promql_expr_test:
      - expr: count by (alertname, consumergroup) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HighwaterGroupLagging", consumergroup="g"}', value: 1}
