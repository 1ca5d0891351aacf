package group

import (
	"cmp"
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// committer is who a commit says it comes from.
type committer struct {
	memberID   string
	instanceID *string
	epoch      int32 // or generation; negative from outside the group
	// knowsEpochs is whether the request's version can come from a KIP-848 member.
	knowsEpochs   bool
	transactional bool
	tab           *allowance.Tab
}

// OffsetCommit stores offsets. A bad partition fails alone, and the others
// succeed or fail together.
func (c *Coordinator) OffsetCommit(ctx context.Context, _ Caller, req *kmsg.OffsetCommitRequest) *kmsg.OffsetCommitResponse {
	reply := newCommitReply(req)
	from := committer{memberID: req.MemberID, instanceID: req.InstanceID, epoch: req.Generation, knowsEpochs: req.Version >= 9, tab: allowance.TabOf(ctx)}
	err := c.do(ctx, req.Group, func(sh *shard, s *coordinator.Step) error {
		records, err := sh.prepareCommit(s, from, req, reply)
		if err != nil {
			return err
		}
		defer sh.weighIfNew(s, req.Group)
		return s.Write(records...)
	})
	if err != nil {
		failCommit(reply, errorCode(err))
	}
	return reply
}

func newCommitReply(req *kmsg.OffsetCommitRequest) *kmsg.OffsetCommitResponse {
	reply := &kmsg.OffsetCommitResponse{Version: req.Version, Topics: make([]kmsg.OffsetCommitResponseTopic, len(req.Topics))}
	for i, t := range req.Topics {
		partitions := make([]kmsg.OffsetCommitResponseTopicPartition, len(t.Partitions))
		for j, p := range t.Partitions {
			partitions[j].Partition = p.Partition
		}
		reply.Topics[i] = kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: partitions}
	}
	return reply
}

// failCommit gives code to the partitions that have no error of their own.
func failCommit(reply *kmsg.OffsetCommitResponse, code int16) {
	for _, t := range reply.Topics {
		for j := range t.Partitions {
			t.Partitions[j].ErrorCode = cmp.Or(t.Partitions[j].ErrorCode, code)
		}
	}
}

// findTopic returns the topic that a request names, by id from version 10.
func findTopic(image *metadata.Image, version int16, name string, id kafka.UUID) (*metadata.Topic, error) {
	if version < 10 {
		return image.Topic(name), nil
	}
	if topic := image.TopicByID(id); topic != nil {
		return topic, nil
	}
	return nil, kerr.UnknownTopicID
}

// prepareCommit puts the errors of single partitions in reply, and returns the
// records of the rest, or their error.
func (sh *shard) prepareCommit(
	s *coordinator.Step, from committer, req *kmsg.OffsetCommitRequest, reply *kmsg.OffsetCommitResponse,
) ([]coordinator.Record, error) {
	var (
		records    []coordinator.Record
		partitions []partitionID
		grown      = growth{group: req.Group}
	)
	for i, t := range req.Topics {
		topic, err := findTopic(s.Image, req.Version, t.Topic, t.TopicID)
		for j, p := range t.Partitions {
			switch code := &reply.Topics[i].Partitions[j].ErrorCode; {
			case err != nil:
				*code = errorCode(err)
			case topic.Partition(p.Partition) == nil:
				*code = kerr.UnknownTopicOrPartition.Code
			case len(orZero(p.Metadata)) > min(sh.settings.OffsetMetadataMaxBytes, maxStringBytes):
				*code = kerr.OffsetMetadataTooLarge.Code
			default:
				if n := len(partitions); sh.offsets.groups[req.Group][topic.Name] == nil && (n == 0 || partitions[n-1].topic != topic.ID) {
					grown.bytes += topicWeight(topic.Name)
				}
				partitions = append(partitions, partitionID{topic.ID, p.Partition})
				grown.bytes += sh.commitGrowth(offsetID{req.Group, kafka.TopicPartition{Topic: topic.Name, Partition: p.Partition}}, orZero(p.Metadata))
				records = append(records, newRecord(offsetKey(req.Group, topic.Name, p.Partition), offsetValue(s, req, topic, p)))
			}
		}
	}
	if err := sh.admitCommit(s, req.Group, from, partitions); err != nil {
		return nil, err
	}
	return records, sh.checkRoom(s, from.tab, grown, kerr.InvalidCommitOffsetSize)
}

func offsetValue(s *coordinator.Step, req *kmsg.OffsetCommitRequest, topic *metadata.Topic, p kmsg.OffsetCommitRequestTopicPartition) *schema.OffsetCommitValue {
	v := &schema.OffsetCommitValue{
		Version: schema.OffsetCommitValueVersion, TopicID: topic.ID,
		Offset: p.Offset, LeaderEpoch: int32(kafka.NoEpoch), Metadata: orZero(p.Metadata), CommitTimestamp: s.Now.UnixMilli(),
	}
	switch {
	case req.Version >= 6:
		v.LeaderEpoch = p.LeaderEpoch
	case req.Version == 1 && p.Timestamp > 0:
		v.CommitTimestamp = p.Timestamp
	case req.Version >= 2 && req.Version <= 4 && req.RetentionTimeMillis != -1:
		retention := min(max(req.RetentionTimeMillis, 0), math.MaxInt64-v.CommitTimestamp)
		v.Version, v.ExpireTimestamp = expiringOffsetVersion, v.CommitTimestamp+retention
	}
	return v
}

func (sh *shard) admitCommit(s *coordinator.Step, group string, from committer, partitions []partitionID) error {
	switch g := sh.group(group); {
	case from.epoch < 0 && (g == nil || g.empty()):
		return nil // A tool, or a consumer that assigns partitions to itself.
	case from.transactional && from.epoch < 0 && from.memberID == "" && from.instanceID == nil:
		return nil // A producer that names no consumer, as none did before version 3.
	case g != nil:
		return g.admitCommit(s, from, partitions)
	case from.knowsEpochs:
		return groupNotFound(group)
	default:
		return kerr.IllegalGeneration
	}
}

func (g *classicGroup) admitCommit(s *coordinator.Step, from committer, _ []partitionID) error {
	m, err := g.currentMember(from.memberID, from.instanceID, from.epoch)
	if err != nil || from.transactional { // A producer's commit says nothing of its consumer's health.
		return err
	}
	if g.state == stateCompleting {
		return kerr.RebalanceInProgress // It has this generation's number, but not its assignment.
	}
	g.keepAlive(s, m)
	return nil
}

// admitCommit accepts an older epoch for partitions that the member has owned
// ever since, because a commit may cross the heartbeat that raises the epoch.
func (g *consumerGroup) admitCommit(_ *coordinator.Step, from committer, partitions []partitionID) error {
	m, err := g.member(from.memberID, nil)
	switch {
	case err != nil:
		return err
	case !m.classic() && !from.knowsEpochs:
		return kerr.UnsupportedVersion
	case from.epoch == m.epoch:
		return nil
	case from.epoch > m.epoch:
		return m.staleEpoch()
	}
	for _, p := range partitions {
		since, owns := m.assigned[p]
		if !owns {
			since, owns = m.revoking[p]
		}
		if !owns || from.epoch < since {
			return m.staleEpoch()
		}
	}
	return nil
}

func (m *consumerMember) staleEpoch() error {
	if m.classic() {
		return kerr.IllegalGeneration
	}
	return kerr.StaleMemberEpoch
}
