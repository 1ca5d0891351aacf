package group

import (
	"cmp"
	"context"
	"math"
	"unicode/utf16"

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
	reply, anyKnown := newCommitReply(c.image(), req)
	if !anyKnown {
		return reply
	}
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

// newCommitReply fails the partitions that do not exist, whatever becomes of
// the request, and reports whether any is left.
func newCommitReply(image *metadata.Image, req *kmsg.OffsetCommitRequest) (reply *kmsg.OffsetCommitResponse, anyKnown bool) {
	reply = &kmsg.OffsetCommitResponse{Version: req.Version, Topics: make([]kmsg.OffsetCommitResponseTopic, len(req.Topics))}
	for i, t := range req.Topics {
		topic, err := findTopic(image, req.Version, t.Topic, t.TopicID)
		partitions := make([]kmsg.OffsetCommitResponseTopicPartition, len(t.Partitions))
		for j, p := range t.Partitions {
			partitions[j].Partition, partitions[j].ErrorCode = p.Partition, absenceCode(topic, err, p.Partition)
			anyKnown = anyKnown || partitions[j].ErrorCode == 0
		}
		reply.Topics[i] = kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: partitions}
	}
	return reply, anyKnown
}

// absenceCode takes findTopic's results, and returns 0 if the partition exists.
func absenceCode(topic *metadata.Topic, err error, partition int32) int16 {
	if err == nil && topic.Partition(partition) == nil {
		err = kerr.UnknownTopicOrPartition
	}
	return errorCode(err)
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
		partitions []kafka.PartitionID
		oversized  []*int16 // error codes, to be set if the committer is admitted
		grown      = growth{group: req.Group}
	)
	for i, t := range req.Topics {
		topic, err := findTopic(s.Image, req.Version, t.Topic, t.TopicID)
		for j, p := range t.Partitions {
			code := &reply.Topics[i].Partitions[j].ErrorCode
			switch *code = cmp.Or(*code, absenceCode(topic, err, p.Partition)); { // This image may be later.
			case *code != 0:
			case !sh.fitsMetadata(orZero(p.Metadata)):
				oversized = append(oversized, code)
			default:
				if n := len(partitions); sh.offsets.groups[req.Group][topic.Name] == nil && (n == 0 || partitions[n-1].Topic != topic.ID) {
					grown.bytes += topicWeight(topic.Name)
				}
				partitions = append(partitions, kafka.PartitionID{Topic: topic.ID, Index: p.Partition})
				grown.bytes += sh.commitGrowth(offsetID{req.Group, kafka.TopicPartition{Topic: topic.Name, Partition: p.Partition}}, orZero(p.Metadata))
				records = append(records, newRecord(offsetKey(req.Group, topic.Name, p.Partition), offsetValue(s, req, topic, p)))
			}
		}
	}
	if err := sh.admitCommit(s, req.Group, from, partitions); err != nil {
		return nil, err
	}
	for _, code := range oversized {
		*code = kerr.OffsetMetadataTooLarge.Code
	}
	return records, sh.checkRoom(s, from.tab, grown, kerr.InvalidCommitOffsetSize)
}

// fitsMetadata counts as Kafka does: in UTF-16 units, despite the setting's name.
func (sh *shard) fitsMetadata(text string) bool {
	limit := sh.settings.OffsetMetadataMaxBytes
	return len(text) <= maxStringBytes && (len(text) <= limit || len(utf16.Encode([]rune(text))) <= limit)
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

func (sh *shard) admitCommit(s *coordinator.Step, group string, from committer, partitions []kafka.PartitionID) error {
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

func (g *classicGroup) admitCommit(s *coordinator.Step, from committer, _ []kafka.PartitionID) error {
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
func (g *consumerGroup) admitCommit(_ *coordinator.Step, from committer, partitions []kafka.PartitionID) error {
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
