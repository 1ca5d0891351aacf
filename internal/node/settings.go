package node

import (
	"cmp"
	"math"
	"time"

	"highwater/config"
	"highwater/internal/auth"
	"highwater/internal/capacity"
	"highwater/internal/controller"
	"highwater/internal/fetcher"
	"highwater/internal/kafka"
	"highwater/internal/lifecycle"
	"highwater/internal/logstore/cleaner"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/replicamanager"
	"highwater/internal/server/api"
	"highwater/internal/topicconfig"
)

// This file fills each package's own settings from the node's.

func nodeEndpoint(cfg *config.Config) peer.Endpoint {
	l := nodeListener(cfg)
	endpoint := peer.Endpoint{Listener: l.Name, Address: l.AdvertisedAddress()}
	if !l.Controller { // Controllers dial it before the broker has registered.
		endpoint.Protocol = announced(cfg.Protocol(l.Name))
	}
	return endpoint
}

// announced leaves PLAINTEXT unsaid.
func announced(p auth.Protocol) auth.Protocol {
	if p == auth.Plaintext {
		return ""
	}
	return p
}

func dirsSettings(cfg *config.Config, limits allowances) dirs.Settings {
	return dirs.Settings{
		ProducerIDs:        limits.producerIDs,
		Disks:              diskSettings(cfg),
		NodeID:             cfg.NodeID(),
		ClusterID:          cfg.ClusterID(),
		LogDirs:            cfg.LogDirs(),
		MetadataDir:        cfg.MetadataDir(),
		Defaults:           topicconfig.Resolve(cfg.TopicDefaults()),
		ProducerExpiry:     cfg.Duration("producer.id.expiration.ms"),
		CheckpointInterval: cfg.Duration("log.flush.offset.checkpoint.interval.ms"),
		RetentionInterval:  cfg.Duration("log.retention.check.interval.ms"),
		RecoveryThreads:    cfg.Int("num.recovery.threads.per.data.dir"),
	}
}

func cleanerSettings(cfg *config.Config, machine capacity.Limits) cleaner.Settings {
	if !cfg.Bool("log.cleaner.enable") {
		return cleaner.Settings{}
	}
	const bufferKey = "log.cleaner.dedupe.buffer.size"
	buffer := cfg.Int64(bufferKey)
	if !cfg.IsSet(bufferKey) {
		buffer = machine.Fit(buffer, 4)
	}
	return cleaner.Settings{
		Threads:           cfg.Int("log.cleaner.threads"),
		BufferBytes:       buffer,
		LoadFactor:        cfg.Float("log.cleaner.io.buffer.load.factor"),
		Backoff:           cfg.Duration("log.cleaner.backoff.ms"),
		MaxBytesPerSecond: cfg.Float("log.cleaner.io.max.bytes.per.second"),
	}
}

func quorumSettings(cfg *config.Config, storedClusterID string, directory kafka.UUID) quorum.Settings {
	s := quorum.Settings{
		NodeID:             cfg.NodeID(),
		IsController:       cfg.IsController(),
		Endpoint:           nodeEndpoint(cfg),
		Directory:          directory,
		ControllerListener: cfg.ControllerListener(),
		ClusterID:          cmp.Or(storedClusterID, cfg.ClusterID()),
		WasMember:          storedClusterID != "",
		ElectionTimeout:    cfg.Duration("controller.quorum.election.timeout.ms"),
		SnapshotEvery:      uint64(cfg.Int64("highwater.metadata.snapshot.entries")),
	}
	for _, seed := range cfg.Seeds() {
		s.Seeds = append(s.Seeds, quorum.Seed(seed))
	}
	return s
}

func leaderBalanceInterval(cfg *config.Config) time.Duration {
	if !cfg.Bool("auto.leader.rebalance.enable") {
		return 0
	}
	const longest = math.MaxInt64 / int64(time.Second)
	return time.Duration(min(cfg.Int64("leader.imbalance.check.interval.seconds"), longest)) * time.Second
}

func controllerSettings(cfg *config.Config) controller.Settings {
	return controller.Settings{
		NodeID:                   cfg.NodeID(),
		SessionTimeout:           cfg.Duration("broker.session.timeout.ms"),
		LeaderBalanceInterval:    leaderBalanceInterval(cfg),
		DefaultPartitions:        int32(cfg.Int("num.partitions")),
		DefaultReplicationFactor: int16(cfg.Int("default.replication.factor")),
		MaxPartitions:            cfg.Int("highwater.max.partitions"),
		MaxTopicPartitions:       cfg.Int("highwater.max.partitions.per.topic"),
		DeleteTopicEnable:        cfg.Bool("delete.topic.enable"),
		Static:                   cfg.Described(),
		TopicDefaults:            cfg.TopicDefaults(),
	}
}

func lifecycleSettings(cfg *config.Config) lifecycle.Settings {
	s := lifecycle.Settings{
		NodeID:            cfg.NodeID(),
		Rack:              cfg.String("broker.rack"),
		Endpoint:          nodeEndpoint(cfg),
		TopicDefaults:     cfg.TopicDefaults(),
		HeartbeatInterval: cfg.Duration("broker.heartbeat.interval.ms"),
		SessionTimeout:    cfg.Duration("broker.session.timeout.ms"),
	}
	for _, l := range cfg.Listeners() {
		if !l.Controller {
			s.Listeners = append(s.Listeners, metadata.Listener{
				Name: l.Name, Host: l.AdvertisedHost, Port: l.AdvertisedPort, Protocol: announced(cfg.Protocol(l.Name)),
			})
		}
	}
	return s
}

func replicaSelector(cfg *config.Config) replicamanager.Selector {
	if cfg.String("replica.selector.class") == config.RackAwareSelector {
		return replicamanager.RackSelector{}
	}
	return nil
}

func replicaSettings(cfg *config.Config) replicamanager.Settings {
	rates := map[string]int64{}
	for _, key := range topicconfig.RateKeys {
		rates[key] = cfg.Int64(key)
	}
	return replicamanager.Settings{
		Rates:               rates,
		PerPartitionMetrics: cfg.Bool(perPartitionMetrics),
		NodeID:              cfg.NodeID(),
		InterBrokerListener: cfg.InterBrokerListener(),
		MaxLag:              cfg.Duration("replica.lag.time.max.ms"),
		CheckpointInterval:  cfg.Duration("replica.high.watermark.checkpoint.interval.ms"),
		TopicDefaults:       cfg.TopicDefaults(),
	}
}

func fetcherSettings(cfg *config.Config) fetcher.Settings {
	return fetcher.Settings{
		NodeID:            cfg.NodeID(),
		FetchersPerBroker: cfg.Int("num.replica.fetchers"),
		MaxWait:           cfg.Duration("replica.fetch.wait.max.ms"),
		MinBytes:          int32(cfg.Int("replica.fetch.min.bytes")),
		MaxBytes:          int32(cfg.Int("replica.fetch.response.max.bytes")),
		PartitionMaxBytes: int32(cfg.Int("replica.fetch.max.bytes")),
		Backoff:           cfg.Duration("replica.fetch.backoff.ms"),
		Timeout:           cfg.Duration("replica.socket.timeout.ms"),
	}
}

func apiSettings(cfg *config.Config) api.Settings {
	return api.Settings{
		NodeID:                   cfg.NodeID(),
		AutoCreateTopics:         cfg.Bool("auto.create.topics.enable"),
		DefaultPartitions:        int32(cfg.Int("num.partitions")),
		DefaultReplicationFactor: int16(cfg.Int("default.replication.factor")),
		FetchMaxBytes:            int32(cfg.Int("fetch.max.bytes")),
		FetchSessionSlots:        cfg.Int("max.incremental.fetch.session.cache.slots"),
		FetchSessionPartitions:   cfg.Int("highwater.max.fetch.session.partitions"),
		AutoCreatePartitions:     cfg.Int("highwater.auto.create.max.partitions.per.broker"),
		InternalTopics:           internalTopics(cfg),
		PartitionsPerPage:        int32(cfg.Int("max.request.partition.size.limit")),
		Static:                   cfg.Described(),
	}
}
