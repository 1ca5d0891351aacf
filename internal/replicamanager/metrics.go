package replicamanager

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The kafka_ names are those that the JMX exporter's usual rules give Kafka's
// metrics, so that existing alerts carry over.
var (
	leadersDesc         = describe("kafka_server_replicamanager_leadercount", "Partitions that this broker leads.")
	partitionsDesc      = describe("kafka_server_replicamanager_partitioncount", "Partitions that this broker hosts.")
	offlineDesc         = describe("kafka_server_replicamanager_offlinereplicacount", "Hosted partitions whose log is unusable.")
	offlineDirsDesc     = describe("kafka_log_logmanager_offlinelogdirectorycount", "Log directories that have failed.")
	underReplicatedDesc = describe("kafka_server_replicamanager_underreplicatedpartitions", "Led partitions with a replica outside the ISR, other than one being added.")
	underMinISRDesc     = describe("kafka_server_replicamanager_underminisrpartitioncount", "Led partitions whose ISR is below min.insync.replicas.")
	atMinISRDesc        = describe("kafka_server_replicamanager_atminisrpartitioncount", "Led partitions whose ISR is at min.insync.replicas.")
	shrinksDesc         = describe("kafka_server_replicamanager_isrshrinks_total", "Times that the ISR of a led partition lost a member.")
	expansionsDesc      = describe("kafka_server_replicamanager_isrexpands_total", "Times that the ISR of a led partition gained a member.")
	purgatoryDesc       = describe("kafka_server_delayedoperationpurgatory_purgatorysize", "Requests that are waiting.", "delayedOperation")
	maxLagDesc          = describe("kafka_server_replicafetchermanager_maxlag", "The most records that a follower here is behind its leader.", "clientId")
	messagesInDesc      = describe("kafka_server_brokertopicmetrics_messagesin_total", "Records produced.", "topic")
	bytesInDesc         = describe("kafka_server_brokertopicmetrics_bytesin_total", "Bytes produced.", "topic")
	bytesOutDesc        = describe("kafka_server_brokertopicmetrics_bytesout_total", "Bytes fetched by consumers.", "topic")
	replicationOutDesc  = describe("kafka_server_brokertopicmetrics_replicationbytesout_total", "Bytes fetched by followers.", "topic")
	oldestTxnDesc       = describe("highwater_oldest_open_transaction_age_seconds", "How long the oldest transaction has been open in a partition led here.")
	stableLagDesc       = describe("highwater_last_stable_offset_max_lag", "The most committed records that an open transaction hides in a partition led here.")
	repairingDesc       = describe("highwater_replicas_under_repair", "Damaged replicas here that are being fetched anew.")
	repairsDesc         = describe("highwater_replica_repairs_total", "Damaged replicas here that were replaced by a whole copy.")
	cutsDesc            = describe("highwater_truncations_below_high_watermark_total", "Times that a follower here had to drop committed records.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// collector reads the Manager at each scrape, so a topic's series go when the
// topic does, and the data path only counts.
type collector struct{ m *Manager }

// Describe implements prometheus.Collector.
func (c collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		leadersDesc, partitionsDesc, offlineDesc, underReplicatedDesc, underMinISRDesc, atMinISRDesc, shrinksDesc, expansionsDesc,
		purgatoryDesc, maxLagDesc, messagesInDesc, bytesInDesc, bytesOutDesc, replicationOutDesc, cutsDesc, oldestTxnDesc, stableLagDesc, offlineDirsDesc,
		repairingDesc, repairsDesc,
	} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}

	online := c.m.hosted.all()
	topics, offline := c.m.hosted.census()
	health := surveyHealth(online)
	gauge(leadersDesc, health.leaders)
	gauge(partitionsDesc, len(online)+offline)
	gauge(offlineDesc, offline)
	gauge(offlineDirsDesc, len(c.m.Dirs.Offline()))
	gauge(underReplicatedDesc, health.underReplicated)
	gauge(underMinISRDesc, health.underMinISR)
	gauge(atMinISRDesc, health.atMinISR)
	gauge(oldestTxnDesc, int(health.oldestTransaction.Seconds()))
	gauge(stableLagDesc, health.stableLag)
	gauge(maxLagDesc, health.maxLag, "Replica")
	gauge(purgatoryDesc, c.m.produces.Size(), "Produce")
	gauge(purgatoryDesc, c.m.fetches.Size(), "Fetch")
	gauge(purgatoryDesc, c.m.deletions.Size(), "DeleteRecords")
	gauge(purgatoryDesc, c.m.elections.Size(), "ElectLeader")
	gauge(repairingDesc, c.m.fitness.repairsUnderWay())
	counter(repairsDesc, c.m.repaired.Load())
	counter(shrinksDesc, c.m.host.Shrinks.Load())
	counter(expansionsDesc, c.m.host.Expansions.Load())
	counter(cutsDesc, c.m.host.CutsBelowHighWatermark.Load())
	for _, t := range topics {
		counter(messagesInDesc, t.messagesIn.Load(), t.name)
		counter(bytesInDesc, t.bytesIn.Load(), t.name)
		counter(bytesOutDesc, t.bytesOut.Load(), t.name)
		counter(replicationOutDesc, t.replicationBytesOut.Load(), t.name)
	}
}

type health struct {
	leaders, underReplicated, underMinISR, atMinISR, maxLag, stableLag int
	oldestTransaction                                                  time.Duration
}

func surveyHealth(replicas []replica) (h health) {
	for _, r := range replicas {
		status := r.Status()
		if !status.Leading {
			h.maxLag = max(h.maxLag, int(status.Lag))
			continue
		}
		h.leaders++
		bounds := r.Log().Bounds()
		h.stableLag = max(h.stableLag, int(bounds.HighWatermark.Offset-bounds.LastStable.Offset))
		if began, open := r.Log().OldestTransaction(); open {
			h.oldestTransaction = max(h.oldestTransaction, time.Since(began))
		}
		missing := func(id int32) bool { return !slices.Contains(status.ISR, id) && !slices.Contains(status.Adding, id) }
		if slices.ContainsFunc(status.Replicas, missing) {
			h.underReplicated++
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
