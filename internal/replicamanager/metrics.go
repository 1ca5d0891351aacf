package replicamanager

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metrics"
	"highwater/internal/partition"
)

// The names are those that the JMX exporter gives Kafka's metrics.
var (
	series metrics.Set

	leadersSeries         = series.Gauge("kafka_server_replicamanager_leadercount", "Partitions that this broker leads.")
	partitionsSeries      = series.Gauge("kafka_server_replicamanager_partitioncount", "Partitions that this broker hosts.")
	offlineSeries         = series.Gauge("kafka_server_replicamanager_offlinereplicacount", "Hosted partitions whose log is unusable.")
	offlineDirsSeries     = series.Gauge("kafka_log_logmanager_offlinelogdirectorycount", "Log directories that have failed.")
	underReplicatedSeries = series.Gauge("kafka_server_replicamanager_underreplicatedpartitions", "Led partitions with a replica outside the ISR, other than one being added.")
	underMinISRSeries     = series.Gauge("kafka_server_replicamanager_underminisrpartitioncount", "Led partitions whose ISR is below min.insync.replicas.")
	atMinISRSeries        = series.Gauge("kafka_server_replicamanager_atminisrpartitioncount", "Led partitions whose ISR is at min.insync.replicas.")
	shrinksSeries         = series.Counter("kafka_server_replicamanager_isrshrinks_total", "Times that the ISR of a led partition lost a member.")
	expansionsSeries      = series.Counter("kafka_server_replicamanager_isrexpands_total", "Times that the ISR of a led partition gained a member.")
	purgatorySeries       = series.Gauge("kafka_server_delayedoperationpurgatory_purgatorysize", "Requests that are waiting.", "delayedoperation")
	maxLagSeries          = series.Gauge("kafka_server_replicafetchermanager_maxlag", "The most records that a follower here is behind its leader.", "clientid")
	messagesInSeries      = series.Counter("kafka_server_brokertopicmetrics_messagesin_total", "Records produced.", "topic")
	bytesInSeries         = series.Counter("kafka_server_brokertopicmetrics_bytesin_total", "Bytes produced.", "topic")
	bytesOutSeries        = series.Counter("kafka_server_brokertopicmetrics_bytesout_total", "Bytes fetched by consumers.", "topic")
	replicationOutSeries  = series.Counter("kafka_server_brokertopicmetrics_replicationbytesout_total", "Bytes fetched by followers.", "topic")
	oldestTxnSeries       = series.Gauge("highwater_oldest_open_transaction_age_seconds", "How long the oldest transaction has been open in a partition led here.")
	stableLagSeries       = series.Gauge("highwater_last_stable_offset_max_lag", "The most committed records that an open transaction hides in a partition led here.")
	repairingSeries       = series.Gauge("highwater_replicas_under_repair", "Damaged replicas here that are being fetched anew.")
	repairsSeries         = series.Counter("highwater_replica_repairs_total", "Damaged replicas here that were replaced by a whole copy.")
	cutsSeries            = series.Counter("highwater_truncations_below_high_watermark_total", "Times that a follower here had to drop committed records.")

	reassigningSeries   = series.Gauge("kafka_server_replicamanager_reassigningpartitions", "Led partitions that are gaining a replica.")
	replicationInSeries = series.Counter("kafka_server_brokertopicmetrics_replicationbytesin_total", "Bytes copied from leaders.")
	failedWritesSeries  = series.Counter("kafka_server_brokertopicmetrics_failedproducerequests_total", "Writes to a partition that failed.", "topic")
	failedReadsSeries   = series.Counter("kafka_server_brokertopicmetrics_failedfetchrequests_total", "Reads of a partition that failed.", "topic")

	logSizeSeries  = series.Gauge("kafka_log_log_size", "A replica's bytes.", "topic", "partition")
	logStartSeries = series.Gauge("kafka_log_log_logstartoffset", "A replica's first offset.", "topic", "partition")
	logEndSeries   = series.Gauge("kafka_log_log_logendoffset", "A replica's log end offset.", "topic", "partition")
	replicasSeries = series.Gauge("kafka_cluster_partition_replicascount", "A led partition's replicas.", "topic", "partition")
	inSyncSeries   = series.Gauge("kafka_cluster_partition_insyncreplicascount", "A led partition's in-sync replicas.", "topic", "partition")
	lackingSeries  = series.Gauge("kafka_cluster_partition_underreplicated", "1 if a led partition is under-replicated.", "topic", "partition")
)

func (m *Manager) collector() prometheus.Collector { return series.Collector(m.collect) }

func (m *Manager) collect(out metrics.Scrape) {
	online := m.hosted.all()
	topics, offline := m.hosted.census()
	health := surveyHealth(online)
	out.Int(leadersSeries, health.leaders)
	out.Int(partitionsSeries, int64(len(online)+offline))
	out.Int(offlineSeries, int64(offline))
	out.Int(offlineDirsSeries, int64(len(m.Dirs.Offline())))
	out.Int(underReplicatedSeries, health.underReplicated)
	out.Int(underMinISRSeries, health.underMinISR)
	out.Int(atMinISRSeries, health.atMinISR)
	out.Int(reassigningSeries, health.reassigning)
	out.Int(oldestTxnSeries, int64(health.oldestTransaction.Seconds()))
	out.Int(stableLagSeries, health.stableLag)
	out.Int(maxLagSeries, health.maxLag, "Replica")
	out.Int(purgatorySeries, int64(m.produces.Size()), "Produce")
	out.Int(purgatorySeries, int64(m.fetches.Size()), "Fetch")
	out.Int(purgatorySeries, int64(m.deletions.Size()), "DeleteRecords")
	out.Int(purgatorySeries, int64(m.elections.Size()), "ElectLeader")
	out.Int(repairingSeries, int64(m.fitness.repairsUnderWay()))
	out.Int(repairsSeries, m.repaired.Load())
	out.Int(shrinksSeries, m.host.Shrinks.Load())
	out.Int(expansionsSeries, m.host.Expansions.Load())
	out.Int(cutsSeries, m.host.CutsBelowHighWatermark.Load())
	out.Int(replicationInSeries, m.host.ReplicatedBytes.Load())
	for t, serving := range topics {
		out.Int(failedWritesSeries, t.failedWrites.Load(), t.name)
		out.Int(failedReadsSeries, t.failedReads.Load(), t.name)
		if serving {
			out.Int(messagesInSeries, t.messagesIn.Load(), t.name)
			out.Int(bytesInSeries, t.bytesIn.Load(), t.name)
			out.Int(bytesOutSeries, t.bytesOut.Load(), t.name)
			out.Int(replicationOutSeries, t.replicationBytesOut.Load(), t.name)
		}
	}
	if m.settings.PerPartitionMetrics {
		for _, r := range online {
			r.collect(out)
		}
	}
}

func (r replica) collect(out metrics.Scrape) {
	labels := []string{r.topic.name, strconv.Itoa(int(r.Name().Partition))}
	bounds, status := r.Log().Bounds(), r.Status()
	if !status.Leading { // As in Kafka, only the leader speaks for the partition.
		status = partition.Status{}
	}
	out.Int(logSizeSeries, r.Log().Size(), labels...)
	out.Int(logStartSeries, int64(bounds.Start), labels...)
	out.Int(logEndSeries, int64(bounds.End.Offset), labels...)
	out.Int(replicasSeries, int64(len(status.Replicas)), labels...)
	out.Int(inSyncSeries, int64(len(status.ISR)), labels...)
	out.Bool(lackingSeries, isUnderReplicated(status), labels...)
}

// CountFailedWrite counts a write that a producer is told has failed.
func (m *Manager) CountFailedWrite(name kafka.TopicPartition, err error) {
	if r, hosted := m.hosted.find(name); hosted && !isRoutine(err) {
		r.topic.failedWrites.Add(1)
	}
}

func (m *Manager) countFailedRead(name kafka.TopicPartition, err error) {
	if r, hosted := m.hosted.find(name); hosted && !isRoutine(err) {
		r.topic.failedReads.Add(1)
	}
}

// isRoutine picks the errors that only tell a client to look elsewhere.
func isRoutine(err error) bool {
	switch kafka.ErrorCode(err) {
	case kerr.NotLeaderForPartition.Code, kerr.UnknownTopicOrPartition.Code, kerr.InconsistentTopicID.Code, kerr.ReplicaNotAvailable.Code,
		kerr.FencedLeaderEpoch.Code, kerr.UnknownLeaderEpoch.Code, kerr.OffsetOutOfRange.Code, kerr.OffsetNotAvailable.Code:
		return true
	}
	return false
}

type health struct {
	leaders, underReplicated, underMinISR, atMinISR, reassigning, maxLag, stableLag int64

	oldestTransaction time.Duration
}

func surveyHealth(replicas []replica) (h health) {
	for _, r := range replicas {
		status := r.Status()
		if !status.Leading {
			h.maxLag = max(h.maxLag, status.Lag)
			continue
		}
		h.leaders++
		bounds := r.Log().Bounds()
		h.stableLag = max(h.stableLag, int64(bounds.HighWatermark.Offset-bounds.LastStable.Offset))
		if began, open := r.Log().OldestTransaction(); open {
			h.oldestTransaction = max(h.oldestTransaction, time.Since(began))
		}
		if isUnderReplicated(status) {
			h.underReplicated++
		}
		if len(status.Adding) > 0 {
			h.reassigning++
		}
		switch {
		case len(status.ISR) < status.MinISR:
			h.underMinISR++
		case len(status.ISR) == status.MinISR:
			h.atMinISR++
		}
	}
	return h
}

func isUnderReplicated(status partition.Status) bool {
	return slices.ContainsFunc(status.Replicas, func(id int32) bool {
		return !slices.Contains(status.ISR, id) && !slices.Contains(status.Adding, id)
	})
}
