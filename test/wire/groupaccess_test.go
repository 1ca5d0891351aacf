package wire

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

func TestOnlyAKeyThatMayBeDescribedFindsACoordinatorAndCreatesItsTopic(t *testing.T) {
	underACLs(t, func(t *testing.T, c *cluster.Cluster, admin, alice *client) {
		for _, v := range alice.versions(kmsg.FindCoordinator, 1) {
			wantCode(t, alice.findCoordinator(v, 0, "g").ErrorCode, kerr.GroupAuthorizationFailed, v)
			wantCode(t, alice.findCoordinator(v, 1, "g").ErrorCode, kerr.TransactionalIDAuthorizationFailed, v)
		}
		want(t, c.Image().Topic(kafka.OffsetsTopic) == nil && c.Image().Topic(kafka.TransactionsTopic) == nil, true)
		want(t, c.Node(1).Metric("highwater_authorization_denials_total", "group"), 6)
		want(t, c.Logged("denied an operation") && c.Logged("User:alice"), true)

		admin.addACLs(aliceMay(acl.Read, acl.Group, "g"))
		alice.awaitCoordinator("g")
		found := ask[*kmsg.FindCoordinatorResponse](alice, &kmsg.FindCoordinatorRequest{Version: 6, CoordinatorKeys: []string{"h", "g"}}).Coordinators
		want(t, []int32{found[0].NodeID, found[1].NodeID}, []int32{-1, 1})
	})
}

func TestGroupsAreListedDescribedAndDeletedEachByItsOwnACLs(t *testing.T) {
	underACLs(t, func(t *testing.T, _ *cluster.Cluster, admin, alice *client) {
		source := admin.create("t", 1)
		for _, group := range []string{"hers", "other"} {
			wantCode(t, admin.newMember(group).commit(9, source, 1), nil)
		}
		listed := func(c *client) (groups []string) {
			for _, g := range ask[*kmsg.ListGroupsResponse](c, &kmsg.ListGroupsRequest{}).Groups {
				groups = append(groups, g.Group)
			}
			return groups
		}
		admin.addACLs(aliceMay(acl.Delete, acl.Group, "hers"))
		want(t, listed(alice), []string{"hers"})
		admin.addACLs(aliceMay(acl.Describe, acl.Cluster, acl.ClusterName))
		want(t, listed(alice), []string{"hers", "other"})

		asked := []string{"hers", "other", "absent"}
		described := ask[*kmsg.DescribeGroupsResponse](alice, &kmsg.DescribeGroupsRequest{Version: 6, Groups: asked, IncludeAuthorizedOperations: true}).Groups
		want(t, described[0].AuthorizedOperations, 1<<acl.Delete|1<<acl.Describe)
		deleted := ask[*kmsg.DeleteGroupsResponse](alice, &kmsg.DeleteGroupsRequest{Groups: asked}).Groups
		for i, wanted := range []*kerr.Error{nil, kerr.GroupAuthorizationFailed, kerr.GroupAuthorizationFailed} {
			wantCode(t, described[i].ErrorCode, wanted, asked[i])
			wantCode(t, deleted[i].ErrorCode, wanted, asked[i])
		}
		want(t, listed(admin), []string{"other"})
	})
}

func TestOffsetsNeedTheirGroupAndEachItsTopicInEveryVersion(t *testing.T) {
	underACLs(t, func(t *testing.T, _ *cluster.Cluster, admin, alice *client) {
		hers, other := admin.create("hers", 1), admin.create("other", 1)
		wantCode(t, admin.newMember("g").commit(9, other, 1), nil)
		admin.addACLs(aliceMay(acl.All, acl.Group, "g"), aliceMay(acl.Read, acl.Topic, hers.name))

		for _, v := range alice.versions(kmsg.OffsetCommit, 1) {
			offset := commitOf{Offset: 100 + int64(v), Timestamp: -1}
			got := (&member{client: alice, group: "g", generation: -1}).commitAll(v, commitsIn(hers, offset), commitsIn(other, offset), commitsIn(absent, offset))
			wantCode(t, got[0].Partitions[0].ErrorCode, nil, v)
			wantCode(t, got[1].Partitions[0].ErrorCode, kerr.TopicAuthorizationFailed, v)
			wantCode(t, got[2].Partitions[0].ErrorCode, since(v, 10, kerr.UnknownTopicID, kerr.TopicAuthorizationFailed), v)
			wantCode(t, (&member{client: alice, group: "h", generation: -1}).commit(v, hers, 1), kerr.GroupAuthorizationFailed, v)
			want(t, []int64{admin.committed("g", hers, 0), admin.committed("g", other, 0), admin.committed("h", hers, 0)}, []int64{offset.Offset, 1, -1}, v)
		}

		for _, v := range alice.versions(kmsg.OffsetFetch, 1) {
			want(t, alice.fetchOffsets(v, "g", hers, 0), admin.fetchOffsets(v, "g", hers, 0), v)
			refused := alice.fetchOffsets(v, "g", other, 0).Topics
			want(t, len(refused), 1, v)
			want(t, refused[0].Partitions, []fetchedOffset{{Offset: -1, LeaderEpoch: -1, Metadata: new(""), ErrorCode: kerr.TopicAuthorizationFailed.Code}}, v)
			if foreign := alice.fetchOffsets(v, "h", hers, 0); v == 1 {
				wantCode(t, foreign.Topics[0].Partitions[0].ErrorCode, kerr.GroupAuthorizationFailed)
			} else {
				want(t, foreign, kmsg.OffsetFetchResponseGroup{Group: "h", ErrorCode: kerr.GroupAuthorizationFailed.Code}, v)
				want(t, alice.fetchOffsets(v, "g", hers), admin.fetchOffsets(v, "g", hers, 0), v, "all that she may see")
			}
		}

		first := []kmsg.OffsetDeleteRequestTopicPartition{{}}
		got := ask[*kmsg.OffsetDeleteResponse](alice, &kmsg.OffsetDeleteRequest{
			Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: hers.name, Partitions: first}, {Topic: other.name, Partitions: first}},
		})
		wantCode(t, got.Topics[1].Partitions[0].ErrorCode, kerr.TopicAuthorizationFailed)
		want(t, []int64{admin.committed("g", hers, 0), admin.committed("g", other, 0)}, []int64{-1, 1})
	})
}

func TestAPatternFollowsWhatItsSubscriberMayDescribeAndAFailoverMovesNothing(t *testing.T) {
	underACLs(t, func(t *testing.T, c *cluster.Cluster, admin, alice *client) {
		admin.create("t-one", 1)
		admin.create("t-two", 2)
		admin.create("t-four", 4)
		admin.addACLs(aliceMay(acl.Read, acl.Group, "g"), aliceMay(acl.Read, acl.Topic, "t-one"))
		alice.awaitCoordinator("g")
		wantCode(t, ask[*kmsg.ConsumerGroupHeartbeatResponse](alice, firstBeat(1, "g", "m", "t-one", "t-two")).ErrorCode, kerr.TopicAuthorizationFailed)

		join := firstBeat(1, "g", "m")
		join.SubscribedTopicRegex = new("t-.*")
		m := alice.joinConsumer(join)
		m.awaitOwning(1)
		admin.addACLs(aliceMay(acl.Read, acl.Topic, "t-two"))
		m.awaitOwning(3)
		admin.deleteACLs(3, aclsOn(acl.Literal, "t-one"))
		m.awaitOwning(2)

		// Another member, whom the new coordinator hears first.
		peer := admin.newConsumer("g", "peer", topic{name: "t-four"})
		peer.awaitOwning(4)
		m.until("one epoch", func() bool { return m.beatAt(m.generation).MemberEpoch == peer.generation })
		epoch := m.generation
		for _, connection := range []*client{alice, m.client, peer.client} {
			connection.hangUp()
		}
		c.Node(1).Terminate()
		c.Node(1).Start()
		c.AwaitReady()
		for range 3 {
			peer.awaitOwning(4)
			m.awaitOwning(2)
			time.Sleep(2 * time.Second)
		}
		want(t, []int32{m.generation, peer.generation}, []int32{epoch, epoch})

		described := alice.describeConsumerGroups(1, "g")[0]
		wantCode(t, described.ErrorCode, kerr.TopicAuthorizationFailed, "a group that has a topic hidden from her")
		want(t, len(described.Members), 0)
	})
}

func TestAnIdempotentProducerNeedsToWriteSomewhere(t *testing.T) {
	underACLs(t, func(t *testing.T, _ *cluster.Cluster, admin, alice *client) {
		code := func() int16 {
			return ask[*kmsg.InitProducerIDResponse](alice, &kmsg.InitProducerIDRequest{Version: 5, ProducerID: -1, ProducerEpoch: -1}).ErrorCode
		}
		wantCode(t, code(), kerr.ClusterAuthorizationFailed)
		admin.addACLs(aliceMay(acl.Write, acl.Topic, "any"))
		wantCode(t, code(), nil)
		admin.deleteACLs(3, everyACL)
		wantCode(t, code(), kerr.ClusterAuthorizationFailed)
		admin.addACLs(aliceMay(acl.IdempotentWrite, acl.Cluster, acl.ClusterName))
		wantCode(t, code(), nil)
	})
}

func TestATransactionNeedsItsIDItsTopicsAndItsGroup(t *testing.T) {
	underACLs(t, func(t *testing.T, _ *cluster.Cluster, admin, alice *client) {
		owner, other := admin.newTransactor("txn"), admin.newTransactor("other")
		owner.put(txntest.First.Produce, 0, "open")
		p := transactor{alice, owner.Producer, owner.topic}
		commit := func(version int16, t topic) int16 {
			return ask[*kmsg.TxnOffsetCommitResponse](alice, &kmsg.TxnOffsetCommitRequest{
				Version: version, TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Group: "g", Generation: -1,
				Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 5}}}},
			}).Topics[0].Partitions[0].ErrorCode
		}
		owner.writesNothing(func() {
			for i, code := range []int16{
				p.init(txntest.Named(p.Name).Init(5, time.Minute)).ErrorCode, p.add(3, 1)[1], p.addOffsets(4, "g"), commit(6, p.topic),
				p.end(5, false).ErrorCode, p.describe().ErrorCode,
			} {
				wantCode(t, code, kerr.TransactionalIDAuthorizationFailed, i)
			}

			admin.addACLs(aliceMay(acl.Write, acl.TransactionalID, p.Name))
			want(t, len(p.describe().Topics), 0, "topics that she may not describe")
			listed := ask[*kmsg.ListTransactionsResponse](alice, &kmsg.ListTransactionsRequest{}).TransactionStates
			want(t, len(listed) == 1 && listed[0].TransactionalID == p.Name, true, listed)
			wantCode(t, p.addOffsets(4, "g"), kerr.GroupAuthorizationFailed)
			wantCode(t, commit(6, p.topic), kerr.GroupAuthorizationFailed)

			admin.addACLs(aliceMay(acl.All, acl.Topic, p.topic.name), aliceMay(acl.Read, acl.Group, "g"))
			both := p.Add(3, p.topic.name, 1)
			both.Topics = append(both.Topics, p.Add(3, other.topic.name, 0).Topics...)
			added := ask[*kmsg.AddPartitionsToTxnResponse](alice, both).Topics
			wantCode(t, added[0].Partitions[0].ErrorCode, kerr.OperationNotAttempted)
			wantCode(t, added[1].Partitions[0].ErrorCode, kerr.TopicAuthorizationFailed)
			wantCode(t, ask[*kmsg.AddPartitionsToTxnResponse](alice, p.Add(4, p.topic.name, 1)).ErrorCode, kerr.ClusterAuthorizationFailed, "as a broker")
			for _, v := range alice.versions(kmsg.TxnOffsetCommit, 0) {
				wantCode(t, commit(v, other.topic), kerr.TopicAuthorizationFailed, v)
			}
		})

		p.until("the offsets", func() bool { return p.addOffsets(4, "g") == 0 && commit(4, p.topic) == 0 })
		p.finish(4, true)
		want(t, strings.Join(p.visible(), ""), "open")
		want(t, alice.committed("g", p.topic, 0), 5)
	})
}
