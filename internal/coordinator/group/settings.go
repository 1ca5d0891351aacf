package group

import (
	"time"

	"highwater/internal/allowance"
	"highwater/internal/auth"
	"highwater/internal/record"
)

// MigrationPolicy says in which directions a live group may change protocol.
type MigrationPolicy string

// The values of group.consumer.migration.policy. An upgrade goes from the
// classic protocol to KIP-848's.
const (
	MigrateBidirectional MigrationPolicy = "bidirectional"
	MigrateUpgrade       MigrationPolicy = "upgrade"
	MigrateDowngrade     MigrationPolicy = "downgrade"
	MigrateDisabled      MigrationPolicy = "disabled"
)

func (p MigrationPolicy) upgrades() bool   { return p == MigrateBidirectional || p == MigrateUpgrade }
func (p MigrationPolicy) downgrades() bool { return p == MigrateBidirectional || p == MigrateDowngrade }

// Settings configure a Coordinator. Each field names its Kafka setting and
// that setting's default.
type Settings struct {
	MinSessionTimeout     time.Duration // group.min.session.timeout.ms, 6000
	MaxSessionTimeout     time.Duration // group.max.session.timeout.ms, 1800000
	InitialRebalanceDelay time.Duration // group.initial.rebalance.delay.ms, 3000
	MaxSize               int           // group.max.size, 2147483647

	// A group's own consumer.session.timeout.ms, consumer.heartbeat.interval.ms
	// and consumer.assignment.interval.ms override these three, within the bounds.
	ConsumerSessionTimeout     time.Duration // group.consumer.session.timeout.ms, 45000
	ConsumerHeartbeatInterval  time.Duration // group.consumer.heartbeat.interval.ms, 5000
	ConsumerAssignmentInterval time.Duration // group.consumer.assignment.interval.ms, 1000

	ConsumerMinSessionTimeout     time.Duration // group.consumer.min.session.timeout.ms, 45000
	ConsumerMaxSessionTimeout     time.Duration // group.consumer.max.session.timeout.ms, 60000
	ConsumerMinHeartbeatInterval  time.Duration // group.consumer.min.heartbeat.interval.ms, 5000
	ConsumerMaxHeartbeatInterval  time.Duration // group.consumer.max.heartbeat.interval.ms, 15000
	ConsumerMinAssignmentInterval time.Duration // group.consumer.min.assignment.interval.ms, 0
	ConsumerMaxAssignmentInterval time.Duration // group.consumer.max.assignment.interval.ms, 15000

	ConsumerMaxSize int // group.consumer.max.size, 2147483647
	// ConsumerAssignors holds at least one name, each known to assignor.ByName.
	// The first serves groups whose members ask for none.
	ConsumerAssignors []string        // group.consumer.assignors, uniform,range
	MigrationPolicy   MigrationPolicy // group.consumer.migration.policy, bidirectional

	OffsetsRetention              time.Duration // offsets.retention.minutes, 10080
	OffsetsRetentionCheckInterval time.Duration // offsets.retention.check.interval.ms, 600000
	OffsetMetadataMaxBytes        int           // offset.metadata.max.bytes, 4096
	CommitTimeout                 time.Duration // offsets.commit.timeout.ms, 5000
	Codec                         record.Codec  // offsets.topic.compression.codec, 0 (none)

	Groups *allowance.Pool // highwater.max.groups; nil for no limit
	Bytes  *allowance.Pool // highwater.max.group.state.bytes; likewise

	// MayDescribe keeps topics out of a pattern. It is nil without access control.
	MayDescribe func(who auth.Identity, topic string) bool
}
