# Alerts for Highwater. Scrape each cluster as one job whose name starts with
# "highwater", as prometheus.yml does.
#
# critical: records are refused, unreadable or lost, or a disk is out of use.
# warning: the cluster serves, but needs attention.
groups:
  - name: highwater-cluster
    rules:
      - alert: HighwaterNodeDown
        expr: up{job=~"highwater.*"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} does not answer scrapes.
          description: >-
            Run `broker status` against another node to see what is affected. Read the end of the log of this one, and
            start it again. Stop no other node until it is ready.

      - alert: HighwaterNodeNotReady
        expr: highwater_ready{job=~"highwater.*"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} runs, but is not ready.
          description: >-
            Its /readyz gives the reason. If it is catching up, wait. If it knows of no controller, check that it can
            reach the addresses in controller.quorum.voters.

      - alert: HighwaterNoActiveController
        # Not "== 0", which would be silent when no controller answers at all.
        expr: |
          count by (job) (up{job=~"highwater.*"})
            unless sum by (job) (kafka_controller_kafkacontroller_activecontrollercount{job=~"highwater.*"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.job }} has no active controller, so no failed leader can be replaced.
          description: >-
            Bring a majority of the voters back, and check that they reach each other on the controller listener. Do
            not wipe any of them.

      - alert: HighwaterBrokerFenced
        expr: sum by (job) (kafka_controller_kafkacontroller_fencedbrokercount{job=~"highwater.*"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value }} brokers of {{ $labels.job }} are stopped or cannot reach the controller.
          description: >-
            `broker status` names them. Start or reconnect each. If one is gone for good, run `broker drain` and
            unregister it.

  - name: highwater-replication
    rules:
      - alert: HighwaterPartitionsOffline
        expr: sum by (job) (kafka_controller_kafkacontroller_offlinepartitionscount{job=~"highwater.*"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value }} partitions of {{ $labels.job }} have no leader, and can be neither written nor read.
          description: >-
            `broker status` names them, and `broker explain TOPIC` the replica that each waits for. Bring that broker
            back. An unclean election loses records, so hold one only if it will never return.

      - alert: HighwaterPartitionsUnderMinISR
        expr: kafka_server_replicamanager_underminisrpartitioncount{job=~"highwater.*"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value }} partitions led by {{ $labels.instance }} refuse writes with acks=all.
          description: >-
            `broker explain TOPIC` says which replicas are out of sync, and why. Bring them back. Lowering
            min.insync.replicas lets writes resume, on fewer copies.

      - alert: HighwaterPartitionsUnderReplicated
        expr: kafka_server_replicamanager_underreplicatedpartitions{job=~"highwater.*"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value }} partitions led by {{ $labels.instance }} have a replica out of sync.
          description: >-
            `broker explain TOPIC` says which, and why. If it is up and does not gain, check its disk, its network and
            the replication throttles. Stop no other node meanwhile.

      - alert: HighwaterUncleanElection
        expr: increase(kafka_controller_controllerstats_uncleanleaderelections_total{job=~"highwater.*"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.job }} elected a leader that may lack acknowledged records.
          description: >-
            The log of {{ $labels.instance }} names the partition. Tell the owners of the topic, who may have to send
            records again. To prevent it, leave unclean.leader.election.enable false.

      - alert: HighwaterCommittedRecordsDropped
        expr: increase(highwater_truncations_below_high_watermark_total{job=~"highwater.*"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} dropped committed records that its leader lacks.
          description: >-
            Its log names the partition and the offsets, and `broker explain TOPIC` the election behind it. Tell the
            owners of the topic, since consumers may have read those records.

  - name: highwater-disks
    rules:
      - alert: HighwaterDiskFilling
        expr: |
          highwater_log_dir_free_bytes{job=~"highwater.*"}
            / highwater_log_dir_capacity_bytes{job=~"highwater.*"} < 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.directory }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its volume
            left.
          description: >-
            Grow the volume, lower the retention of the largest topics, or add a broker and run `broker rebalance`.

      - alert: HighwaterDiskFull
        expr: highwater_log_dir_full{job=~"highwater.*"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.directory }} on {{ $labels.instance }} refuses records for lack of room.
          description: >-
            Grow the volume, lower retention, or delete records or topics. Do not remove files by hand. Writes resume
            by themselves.

      - alert: HighwaterDiskHung
        expr: highwater_log_dir_hung{job=~"highwater.*"} == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            The disk under {{ $labels.directory }} on {{ $labels.instance }} does not answer.
          description: >-
            Check the kernel's log and the storage behind the volume. Other replicas have taken over where they can,
            and these rejoin when the disk answers.

      - alert: HighwaterDiskFailed
        expr: kafka_log_logmanager_offlinelogdirectorycount{job=~"highwater.*"} > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value }} log directories of {{ $labels.instance }} have failed.
          description: >-
            Its log names them. Stop the node, mount a sound disk at the same path, and start it. It copies the lost
            replicas from their leaders.

      - alert: HighwaterRecordsDamaged
        expr: sum by (job, instance, topic, partition) (highwater_log_damaged_offsets{job=~"highwater.*"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} cannot read {{ $value }} offsets of {{ $labels.topic }}-{{ $labels.partition }}.
          description: >-
            If highwater_replicas_under_repair is above 0 there, wait for the repair. Otherwise no sound replica is in
            sync. Bring one back, restore the file, or move consumers past the damage, as docs/operations.md
            describes.

      - alert: HighwaterReplicaRepaired
        expr: increase(highwater_replica_repairs_total{job=~"highwater.*"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} found a damaged replica, and replaced it with a sound copy.
          description: >-
            Nothing was lost. Check the health of the disk, and replace it if this happens again.

      - alert: HighwaterCompactionFailing
        expr: kafka_log_logcleanermanager_uncleanable_partitions_count{job=~"highwater.*"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value }} logs in {{ $labels.logdirectory }} on {{ $labels.instance }} cannot be compacted, and keep
            growing.
          description: >-
            The node's log gives the reason. Make room on the volume, or deal with the damaged segment.

  - name: highwater-clients
    rules:
      - alert: HighwaterWritesFailing
        expr: sum by (job, topic) (rate(kafka_server_brokertopicmetrics_failedproducerequests_total{job=~"highwater.*"}[10m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Writes to {{ $labels.topic }} keep failing.
          description: >-
            kafka_network_requestmetrics_errors_total names the error. For MESSAGE_TOO_LARGE or an invalid record,
            change the producer or the settings of the topic. For others, run `broker status`.

      - alert: HighwaterWritesSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le) (
            rate(highwater_request_duration_seconds_bucket{job=~"highwater.*", request="Produce"}[10m])
          )) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            One write in a hundred to {{ $labels.instance }} takes over a second.
          description: >-
            A write with acks=all waits for the slowest in-sync replica. Find it with `broker explain TOPIC`, and
            check its disk and network.

      - alert: HighwaterGroupLagging
        expr: sum by (job, consumergroup, topic) (kafka_consumergroup_lag{job=~"highwater.*"}) > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Group {{ $labels.consumergroup }} is {{ $value }} offsets behind in {{ $labels.topic }}.
          description: >-
            `broker group describe GROUP` shows its members and the lag of each partition. Restart or add consumers
            before retention removes what they have not read, or delete the group if it is no longer used.

      - alert: HighwaterTransactionStuck
        expr: highwater_oldest_open_transaction_age_seconds{job=~"highwater.*"} > 1200
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            A transaction on {{ $labels.instance }} has been open for over 20 minutes, and holds back read_committed
            consumers.
          description: >-
            Find it with `kafka-transactions.sh find-hanging`, and end it with `abort`. If transaction.max.timeout.ms
            is above its default of 15 minutes, raise this threshold too.

      - alert: HighwaterCertificateExpiring
        expr: highwater_certificate_expiry_timestamp_seconds{job=~"highwater.*"} - time() < 14 * 24 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The certificate of listener {{ $labels.listener }} on {{ $labels.instance }} runs out within 14 days.
          description: >-
            Replace the key store's file, which needs no restart. If that has been done, the node's log says why it
            keeps the old one. For certificates that live only days, lower this threshold.
