package node

import (
	"highwater/config"
	"highwater/internal/coordinator/group"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

func groupSettings(cfg *config.Config, limits allowances) group.Settings {
	const millisPerMinute = 60_000
	return group.Settings{
		MinSessionTimeout:     cfg.Duration("group.min.session.timeout.ms"),
		MaxSessionTimeout:     cfg.Duration("group.max.session.timeout.ms"),
		InitialRebalanceDelay: cfg.Duration("group.initial.rebalance.delay.ms"),
		MaxSize:               cfg.Int("group.max.size"),

		ConsumerSessionTimeout:        cfg.Duration("group.consumer.session.timeout.ms"),
		ConsumerMinSessionTimeout:     cfg.Duration("group.consumer.min.session.timeout.ms"),
		ConsumerMaxSessionTimeout:     cfg.Duration("group.consumer.max.session.timeout.ms"),
		ConsumerHeartbeatInterval:     cfg.Duration("group.consumer.heartbeat.interval.ms"),
		ConsumerMinHeartbeatInterval:  cfg.Duration("group.consumer.min.heartbeat.interval.ms"),
		ConsumerMaxHeartbeatInterval:  cfg.Duration("group.consumer.max.heartbeat.interval.ms"),
		ConsumerAssignmentInterval:    cfg.Duration("group.consumer.assignment.interval.ms"),
		ConsumerMinAssignmentInterval: cfg.Duration("group.consumer.min.assignment.interval.ms"),
		ConsumerMaxAssignmentInterval: cfg.Duration("group.consumer.max.assignment.interval.ms"),
		ConsumerMaxSize:               cfg.Int("group.consumer.max.size"),
		ConsumerAssignors:             cfg.List("group.consumer.assignors"),
		MigrationPolicy:               group.MigrationPolicy(cfg.String("group.consumer.migration.policy")),

		OffsetsRetention:              topicconfig.Millis(cfg.Int64("offsets.retention.minutes") * millisPerMinute),
		OffsetsRetentionCheckInterval: cfg.Duration("offsets.retention.check.interval.ms"),
		OffsetMetadataMaxBytes:        cfg.Int("offset.metadata.max.bytes"),
		CommitTimeout:                 cfg.Duration("offsets.commit.timeout.ms"),
		Codec:                         record.Codec(cfg.Int("offsets.topic.compression.codec")),

		Groups: limits.groups, Bytes: limits.groupBytes,
	}
}
