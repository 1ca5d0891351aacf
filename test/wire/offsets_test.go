package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	commitOf      = kmsg.OffsetCommitRequestTopicPartition
	fetchedOffset = kmsg.OffsetFetchResponseGroupTopicPartition
)

func commitsIn(t topic, partitions ...commitOf) kmsg.OffsetCommitRequestTopic {
	return kmsg.OffsetCommitRequestTopic{Topic: t.name, TopicID: t.id, Partitions: partitions}
}

func (m *member) commitAll(version int16, topics ...kmsg.OffsetCommitRequestTopic) []kmsg.OffsetCommitResponseTopic {
	m.t.Helper()
	return ask[*kmsg.OffsetCommitResponse](m.client, &kmsg.OffsetCommitRequest{
		Version: version, Group: m.group, Generation: m.generation, MemberID: m.id, InstanceID: m.instance, RetentionTimeMillis: -1, Topics: topics,
	}).Topics
}

// commit is for partition 0.
func (m *member) commit(version int16, t topic, offset int64) int16 {
	m.t.Helper()
	return m.commitAll(version, commitsIn(t, commitOf{Offset: offset, Timestamp: -1, LeaderEpoch: 7, Metadata: new("note")}))[0].Partitions[0].ErrorCode
}

// fetchOffsets gives every version's answer the batched form. With no
// partitions it asks for all that the group has.
func (c *client) fetchOffsets(version int16, group string, t topic, partitions ...int32) kmsg.OffsetFetchResponseGroup {
	c.t.Helper()
	request := &kmsg.OffsetFetchRequest{Version: version, Group: group, Groups: []kmsg.OffsetFetchRequestGroup{{Group: group, MemberEpoch: -1}}}
	if partitions != nil {
		request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: t.name, Partitions: partitions}}
		request.Groups[0].Topics = []kmsg.OffsetFetchRequestGroupTopic{{Topic: t.name, TopicID: t.id, Partitions: partitions}}
	}
	reply := ask[*kmsg.OffsetFetchResponse](c, request)
	if version >= 8 {
		return reply.Groups[0]
	}
	batched := kmsg.OffsetFetchResponseGroup{Group: group, ErrorCode: reply.ErrorCode}
	for _, fetched := range reply.Topics {
		converted := kmsg.OffsetFetchResponseGroupTopic{Topic: fetched.Topic}
		for _, p := range fetched.Partitions {
			converted.Partitions = append(converted.Partitions, fetchedOffset(p))
		}
		batched.Topics = append(batched.Topics, converted)
	}
	return batched
}

func (c *client) committed(group string, t topic, partition int32) int64 {
	c.t.Helper()
	return c.fetchOffsets(9, group, t, partition).Topics[0].Partitions[0].Offset
}

func TestAnOffsetCommittedInAnyVersionIsFetchedInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("committed", 2)
		for _, commitVersion := range c.versions(kmsg.OffsetCommit, 1) {
			m, offset := c.newMember(fmt.Sprint("commit-", commitVersion)), 100+int64(commitVersion)
			wantCode(t, m.commit(commitVersion, source, offset), nil, commitVersion)
			for _, v := range c.versions(kmsg.OffsetFetch, 1) {
				epoch := since(v, 5, since[int32](commitVersion, 6, 7, -1), -1)
				expected := kmsg.OffsetFetchResponseGroup{Group: m.group, Topics: []kmsg.OffsetFetchResponseGroupTopic{{
					Topic: since(v, 10, "", source.name), TopicID: since(v, 10, source.id, [16]byte{}),
					Partitions: []fetchedOffset{
						{Offset: offset, LeaderEpoch: epoch, Metadata: new("note")},
						{Partition: 1, Offset: -1, LeaderEpoch: -1, Metadata: new("")},
					},
				}}}
				want(t, c.fetchOffsets(v, m.group, source, 0, 1), expected, commitVersion, v)
				if v >= 2 {
					expected.Topics[0].Partitions = expected.Topics[0].Partitions[:1]
					want(t, c.fetchOffsets(v, m.group, source), expected, commitVersion, v, "all")
				}
			}
		}
	})
}

func TestWhatWasNeverCommittedIsFetchedAsMinusOne(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.awaitCoordinator("never")
		for _, v := range c.versions(kmsg.OffsetFetch, 1) {
			got := c.fetchOffsets(v, "never", absent, 3)
			wantCode(t, got.ErrorCode, nil, v)
			want(t, got.Topics[0].Partitions, []fetchedOffset{
				{Partition: 3, Offset: -1, LeaderEpoch: -1, Metadata: new(""), ErrorCode: since(v, 10, kerr.UnknownTopicID.Code, 0)},
			}, v)
		}
	})
}

func TestOneBadOffsetOfACommitFailsAlone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("partly-committed", 2)
		for _, v := range c.versions(kmsg.OffsetCommit, 1) {
			m := c.newMember(fmt.Sprint("partly-", v))
			codes := map[int32]int16{}
			for _, answered := range m.commitAll(v,
				commitsIn(absent, commitOf{Partition: 9, Offset: 5, Timestamp: -1}),
				commitsIn(source,
					commitOf{Partition: 0, Offset: 5, Timestamp: -1, Metadata: new(strings.Repeat("x", 4097))},
					commitOf{Partition: 1, Offset: 5, Timestamp: -1, Metadata: new(strings.Repeat("x", 4096))},
					commitOf{Partition: 2, Offset: 5, Timestamp: -1},
					commitOf{Partition: -1, Offset: 5, Timestamp: -1}),
			) {
				for _, p := range answered.Partitions {
					codes[p.Partition] = p.ErrorCode
				}
			}
			unknown := kerr.UnknownTopicOrPartition.Code
			want(t, codes, map[int32]int16{
				9: since(v, 10, kerr.UnknownTopicID.Code, unknown), 0: kerr.OffsetMetadataTooLarge.Code, 1: 0, 2: unknown, -1: unknown,
			}, v)
			want(t, []int64{c.committed(m.group, source, 0), c.committed(m.group, source, 1)}, []int64{-1, 5}, v)
		}
	})
}

func TestOnlyACurrentMemberCommitsForALiveGroup(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("guarded", 1)
		m := c.stableMember("guarded", source.name)
		for _, v := range c.versions(kmsg.OffsetCommit, 1) {
			wantCode(t, m.commit(v, source, int64(v)), nil, v)
			for caller, err := range map[*member]*kerr.Error{
				m.as(func(m *member) { m.generation++ }):              kerr.IllegalGeneration,
				m.as(func(m *member) { m.id = "nobody" }):             kerr.UnknownMemberID,
				m.as(func(m *member) { m.id, m.generation = "", -1 }): kerr.UnknownMemberID,
				m.as(func(m *member) { m.group = "unguarded" }):       since(v, 9, kerr.GroupIDNotFound, kerr.IllegalGeneration),
			} {
				wantCode(t, caller.commit(v, source, 99), err, v, *caller)
			}
			want(t, c.committed(m.group, source, 0), int64(v), v)
		}
	})
}

func TestOffsetDeleteSparesWhatAMemberSubscribesTo(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		current, former := c.create("current", 1), c.create("former", 1)
		m := c.stableMember("offset-delete", current.name)
		request := &kmsg.OffsetDeleteRequest{Group: m.group}
		for _, source := range []topic{current, former, absent} {
			m.commit(9, source, 5)
			request.Topics = append(request.Topics, kmsg.OffsetDeleteRequestTopic{Topic: source.name, Partitions: make([]kmsg.OffsetDeleteRequestTopicPartition, 1)})
		}
		codes := map[string]int16{}
		for _, answered := range ask[*kmsg.OffsetDeleteResponse](c, request).Topics {
			codes[answered.Topic] = answered.Partitions[0].ErrorCode
		}
		want(t, codes, map[string]int16{current.name: kerr.GroupSubscribedToTopic.Code, former.name: 0, absent.name: kerr.UnknownTopicOrPartition.Code})
		want(t, []int64{c.committed(m.group, current, 0), c.committed(m.group, former, 0)}, []int64{5, -1})

		for group, err := range map[string]*kerr.Error{"no-such-group": kerr.GroupIDNotFound, "": kerr.InvalidGroupID} {
			request.Group = group
			wantCode(t, ask[*kmsg.OffsetDeleteResponse](c, request).ErrorCode, err, group)
		}
	})
}

func TestOffsetsEndWithTheirTopic(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source, m := c.create("short-lived", 1), c.newMember("outliving")
		wantCode(t, m.commit(9, source, 5), nil)
		c.deleteTopics(5, source)
		source = c.create(source.name, 1)
		want(t, c.committed(m.group, source, 0), -1)
	})
}
