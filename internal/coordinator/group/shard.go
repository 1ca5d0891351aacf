package group

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

// writeRetryDelay is how long a timer waits after its write has failed.
const writeRetryDelay = time.Second

// shard holds the groups of one partition of __consumer_offsets. Between steps
// a group id is in at most one of classic and consumer, and is in one of them
// if it has offsets, be they only pending.
//
// Each record sets only the state under its own key, so any compacted form of
// the log rebuilds the same shard.
type shard struct {
	settings Settings
	logger   *zap.Logger
	loaded   bool

	classic  map[string]*classicGroup
	consumer map[string]*consumerGroup
	offsets  offsetStore
	pending  pendingStore
	scales   scales
}

func newShard(s Settings, logger *zap.Logger) *shard {
	return &shard{
		settings: s,
		logger:   logger,
		classic:  map[string]*classicGroup{},
		consumer: map[string]*consumerGroup{},
		offsets:  newOffsetStore(),
		pending:  newPendingStore(),
		scales:   newScales(s),
	}
}

// anyGroup is what offsets and administration need from either kind of group.
type anyGroup interface {
	empty() bool
	// membersWeight returns the memory that its members take.
	membersWeight() int64
	// admitCommit returns an error unless the member may commit to those partitions.
	admitCommit(s *coordinator.Step, from committer, partitions []kafka.PartitionID) error
	// consumes returns a test for the topics whose offsets are in use, or nil
	// if the group's protocol does not tell.
	consumes(s *coordinator.Step) func(topic string) bool
	// tombstones returns the records that delete the group, but not its offsets.
	tombstones() []coordinator.Record
}

// group returns the group of that id, or nil.
func (sh *shard) group(id string) anyGroup {
	if g := sh.consumer[id]; g != nil {
		return g
	}
	if g := sh.classic[id]; g != nil {
		return g
	}
	return nil
}

// Replay implements coordinator.Machine.
func (sh *shard) Replay(_ kafka.Offset, r coordinator.Record) error {
	key, err := schema.DecodeKey(r.Key)
	if err != nil {
		return err
	}
	switch key := key.(type) {
	case *schema.OffsetCommitKey:
		return replay(r, func(v *schema.OffsetCommitValue) { sh.replayOffset(key, v) })
	case *schema.GroupMetadataKey:
		return replay(r, func(v *schema.GroupMetadataValue) { sh.replayClassic(key.Group, v) })
	case *schema.ConsumerGroupMetadataKey:
		return replayConsumer(sh, key.GroupID, "", r, (*consumerGroup).replayEpoch)
	case *schema.ConsumerGroupTargetAssignmentMetadataKey:
		return replayConsumer(sh, key.GroupID, "", r, (*consumerGroup).replayTargetEpoch)
	case *schema.ConsumerGroupMemberMetadataKey:
		return replayConsumer(sh, key.GroupID, key.MemberID, r, (*consumerGroup).replayProfile)
	case *schema.ConsumerGroupTargetAssignmentMemberKey:
		return replayConsumer(sh, key.GroupID, key.MemberID, r, (*consumerGroup).replayTarget)
	case *schema.ConsumerGroupCurrentMemberAssignmentKey:
		return replayConsumer(sh, key.GroupID, key.MemberID, r, (*consumerGroup).replayProgress)
	default:
		return fmt.Errorf("%w: %T", schema.ErrUnknown, key)
	}
}

// decodable is a pointer to a record's value.
type decodable[V any] interface {
	*V
	ReadFrom([]byte) error
}

// replay calls apply with r's value, or with nil for a tombstone.
func replay[V any, P decodable[V]](r coordinator.Record, apply func(P)) error {
	var value P
	if r.Value != nil {
		value = new(V)
		if err := value.ReadFrom(r.Value); err != nil {
			return fmt.Errorf("decoding %T: %w", value, err)
		}
	}
	apply(value)
	return nil
}

// replayConsumer is replay for a part of a consumer group. Compaction can
// leave any part first, so each creates the group.
func replayConsumer[V any, P decodable[V]](sh *shard, group, member string, r coordinator.Record, apply func(*consumerGroup, string, P)) error {
	return replay(r, func(value P) {
		g := sh.consumer[group]
		if g == nil {
			if value == nil {
				return
			}
			g = newConsumerGroup(sh, group)
			sh.consumer[group] = g
		}
		apply(g, member, value)
	})
}

// Loaded implements coordinator.Machine. Every member gets a whole session in
// which to find its new coordinator.
func (sh *shard) Loaded(s *coordinator.Step) {
	sh.loaded = true
	for _, id := range sh.groupsWithOffsets() {
		sh.ensureGroup(id)
	}
	sh.weighLoaded(s)
	for _, g := range sh.classic {
		g.resume(s)
	}
	for _, g := range sh.consumer {
		g.resume(s)
	}
	sh.dropDeletedTopics(s, nil)
	sh.scheduleExpiry(s)
}

// Unloaded implements coordinator.Machine.
func (sh *shard) Unloaded() {
	sh.scales.clear()
	for _, g := range sh.classic {
		g.failWaiters(kerr.NotCoordinator)
	}
}

// ensureGroup gives offsets that were committed without a group an empty one.
func (sh *shard) ensureGroup(id string) {
	if sh.group(id) == nil {
		sh.classic[id] = newClassicGroup(sh, id)
	}
}

// The keys of timers. An owner is a pointer to a group or a member.
type (
	sessionTimer   struct{ owner any }
	rebalanceTimer struct{ owner any }
	expiryTimer    struct{}
	sweepTimer     struct{}
	pendingTimer   struct {
		group  *classicGroup
		member string
	}
)

type encodable interface{ AppendTo([]byte) []byte }

func newRecord(key, value encodable) coordinator.Record {
	return coordinator.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
}

func tombstone(key encodable) coordinator.Record {
	return coordinator.Record{Key: key.AppendTo(nil)}
}

func millis(ms int32) time.Duration { return time.Duration(ms) * time.Millisecond }
