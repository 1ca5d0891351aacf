package wire

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAMemberIsDescribedWithWhatItStillOwns(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("still-owned", 2)
		first := c.newConsumer("still-owning", "first", source)
		first.awaitOwning(2)
		c.newConsumer(first.group, "second", source)
		first.awaitOwning(1)
		want(t, c.describeConsumerGroups(1, first.group)[0].Members[0].Assignment.TopicPartitions[0].Partitions, []int32{0, 1})

		classic := c.stableMember("still-sharing")
		classic.join(classic.joinRequest(3))
		described := c.describeGroup(6, classic.group)
		want(t, described.State, "CompletingRebalance")
		want(t, described.Members[0].MemberAssignment, classic.share())
	})
}

func TestAnEmptyConsumerGroupHasReachedItsTarget(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		only := c.newConsumer("deserted", "only", c.create("left-behind", 1))
		only.beatAt(-1)
		described := c.describeConsumerGroups(1, only.group)[0]
		want(t, described.State, "Empty")
		want(t, described.AssignmentEpoch, described.Epoch)
	})
}

func TestSyncGroupMustNameItsProtocolFromVersion5(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		m := c.stableMember("unnamed-protocol")
		request := m.syncRequest(5)
		request.Protocol = nil
		wantCode(t, ask[*kmsg.SyncGroupResponse](c, request).ErrorCode, kerr.InconsistentGroupProtocol)
	})
}

func TestOffsetMetadataIsCountedInCharactersOnceItsSenderIsAdmitted(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source, m := c.create("annotated", 1), c.stableMember("annotating")
		commit := func(from *member, characters int) int16 {
			offset := commitOf{Metadata: new(strings.Repeat("ü", characters))}
			return from.commitAll(9, commitsIn(source, offset))[0].Partitions[0].ErrorCode
		}
		wantCode(t, commit(m, 4096), nil)
		wantCode(t, commit(m, 4097), kerr.OffsetMetadataTooLarge)
		wantCode(t, commit(m.as(func(m *member) { m.id = "stranger" }), 4097), kerr.UnknownMemberID)
	})
}

func TestOffsetsOfUnknownPartitionsOpenNoTransaction(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		p := c.newTransactor("nothing to commit")
		c.awaitCoordinator("uninvolved")
		reply := ask[*kmsg.TxnOffsetCommitResponse](c, &kmsg.TxnOffsetCommitRequest{
			Version: 5, TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Group: "uninvolved", Generation: -1,
			Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: p.topic.name, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Partition: 9}}}},
		})
		wantCode(t, reply.Topics[0].Partitions[0].ErrorCode, kerr.UnknownTopicOrPartition)
		want(t, p.describe().State, "Empty")
		p.add(3)
		want(t, p.describe().State, "Ongoing", "after adding no partitions")
	})
}
