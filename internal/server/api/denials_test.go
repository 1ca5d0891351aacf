package api_test

import (
	"context"
	"errors"
	"math"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/inspect"
	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
	"highwater/test/secure"
)

var topicDenied, clusterDenied = kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed

func about(topics ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Version: 12}
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

func TestADenialDoesNotTellWhetherATopicExists(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		keys := []kmsg.Key{
			kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch, kmsg.Metadata, kmsg.DescribeTopicPartitions,
			kmsg.DescribeProducers, kmsg.DeleteTopics, kmsg.CreatePartitions, kmsg.DeleteRecords,
			kmsg.DescribeConfigs, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs,
		}
		producer := s.furnish()
		s.give(alice, allow(acl.Write, acl.TransactionalID, theTxnID))
		replies := func() (all []kmsg.Response) {
			for _, key := range keys {
				request := s.sample(key, producer)
				request.SetVersion(min(request.MaxVersion(), 5)) // Which names topics.
				all = append(all, s.ask(alice, request))
			}
			return all
		}
		present := replies()
		s.Watch(theTopic).Delete()
		for i, absent := range replies() {
			s.wantCodes(absent, topicDenied)
			want(t, absent, present[i], keys[i].Name())
		}
	})
}

func TestTopicsThatMayNotBeDescribedAreLeftOutAndNeverNamed(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		s.CreateTopic("mine", []int32{1})
		secret := s.CreateTopic("secret", []int32{1})
		s.give(alice, allow(acl.Read, acl.Topic, "mine"))
		for _, request := range []kmsg.Request{about(), &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 1}} {
			if o := s.observe(broker, request); !o.shows("mine") || o.shows("secret") || o.logged {
				t.Errorf("got %+v", o)
			}
		}
		write := s.sample(kmsg.Produce, s.furnish()).(*kmsg.ProduceRequest)
		write.Version, write.TransactionID, write.Topics[0].TopicID = 13, nil, secret.ID
		write.Topics[0].Partitions[0].Records = recordtest.Batch("outside any transaction")
		for _, byID := range []kmsg.Request{
			&kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{TopicID: secret.ID}}},
			&kmsg.DeleteTopicsRequest{Version: 6, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: secret.ID}}},
			secret.FetchRequest(0), write,
		} {
			o := s.observe(broker, byID)
			s.wantCodes(o.reply, topicDenied)
			want(t, o.shows("secret"), false, "a topic's name is given for its id")
		}
	})
}

func TestATopicIsCreatedOnFirstUseOnlyForWhoMayCreateIt(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		request := about("a", "b", "c", kafka.OffsetsTopic)
		request.AllowAutoTopicCreation = true
		s.give(alice, allow(acl.Describe, acl.Topic, "*"), allow(acl.Create, acl.Topic, "*"),
			deny(acl.Create, acl.Topic, "a"), deny(acl.Describe, acl.Topic, "b"), deny(acl.Create, acl.Topic, kafka.OffsetsTopic))
		exist := func() (names []string) {
			for topic := range s.Image().Topics() {
				names = append(names, topic.Name)
			}
			return names
		}
		s.wantCodes(s.ask(alice, request), topicDenied, topicDenied, topicDenied)
		want(t, exist(), []string{"c"}, "topics")

		s.give(alice, allow(acl.Describe, acl.Topic, "a"), allow(acl.Create, acl.Cluster, ""))
		s.wantCodes(s.ask(alice, request), topicDenied, topicDenied, topicDenied)
		want(t, exist(), []string{"a", "c"}, "topics, with CREATE on the cluster")

		s.give(alice, allow(acl.Read, acl.Group, theGroup))
		s.wantCodes(s.ask(alice, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: theGroup}))
	})
}

func TestOneRequestIsServedWhereItIsAllowedAndNowhereElse(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		s.give(alice, allow(acl.Create, acl.Topic, "*"), deny(acl.Create, acl.Topic, "b"), allow(acl.DescribeConfigs, acl.Topic, "c"))
		create := cluster.CreateRequest("a", []int32{1})
		create.Topics = append(create.Topics, cluster.CreateRequest("b", []int32{1}).Topics[0], cluster.CreateRequest("c", []int32{1}).Topics[0])
		made := s.ask(alice, create).(*kmsg.CreateTopicsResponse).Topics
		want(t, []int16{made[0].ErrorCode, made[1].ErrorCode, made[2].ErrorCode}, []int16{0, topicDenied.Code, 0}, "creations")
		want(t, []any{made[0].ConfigErrorCode, len(made[0].Configs), made[0].NumPartitions}, []any{topicDenied.Code, 0, int32(-1)}, "settings of a")
		want(t, []any{made[2].ConfigErrorCode, len(made[2].Configs) > 0, made[2].NumPartitions}, []any{int16(0), true, int32(1)}, "settings of c")
		want(t, s.Logged(`"partitions": -1`), false, "the audit log lacks what alice may not see")

		s.give(alice, allow(acl.Delete, acl.Topic, "c"))
		s.wantCodes(s.ask(alice, &kmsg.DeleteTopicsRequest{TopicNames: []string{"a", "c"}}), topicDenied)
		want(t, []bool{s.Image().Topic("a") != nil, s.Image().Topic("b") != nil, s.Image().Topic("c") != nil}, []bool{true, false, false}, "a, b, c exist")

		s.give(alice, allow(acl.Delete, acl.Cluster, ""))
		s.wantCodes(s.ask(alice, &kmsg.DeleteTopicsRequest{TopicNames: []string{"a"}}))
	})
}

func TestSettingsOfBrokersAreTheClustersAndOfGroupsTheGroups(t *testing.T) {
	onStage(t, func(_ *testing.T, s stage) {
		describe, alter := &kmsg.DescribeConfigsRequest{}, &kmsg.IncrementalAlterConfigsRequest{}
		for _, kind := range []kmsg.ConfigResourceType{kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeGroupConfig} {
			describe.Resources = append(describe.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: "1"})
			alter.Resources = append(alter.Resources, kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: "1"})
		}
		for op, request := range map[kmsg.ACLOperation]kmsg.Request{acl.DescribeConfigs: describe, acl.AlterConfigs: alter} {
			s.give(alice, allow(op, acl.Topic, "*"), allow(op, acl.Group, "1"))
			s.wantCodes(s.ask(alice, request), clusterDenied, clusterDenied)
			s.give(alice, allow(op, acl.Cluster, ""))
			s.wantCodes(s.ask(alice, request), kerr.GroupAuthorizationFailed)
		}
	})
}

func TestRepliesListTheCallersOwnOperations(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		s.CreateTopic("mine", []int32{1})
		request := about("mine", "other")
		request.Version, request.IncludeClusterAuthorizedOperations, request.IncludeTopicAuthorizedOperations = 10, true, true
		operations := func() []int32 {
			all := s.ask(alice, request).(*kmsg.MetadataResponse)
			paged := s.ask(alice, &kmsg.DescribeTopicPartitionsRequest{}).(*kmsg.DescribeTopicPartitionsResponse)
			whole := s.ask(alice, &kmsg.DescribeClusterRequest{IncludeClusterAuthorizedOperations: true}).(*kmsg.DescribeClusterResponse)
			want(t, paged.Topics[0].AuthorizedOperations, all.Topics[0].AuthorizedOperations, "DescribeTopicPartitions")
			want(t, whole.ClusterAuthorizedOperations, all.AuthorizedOperations, "DescribeCluster")
			return []int32{all.Topics[0].AuthorizedOperations, all.Topics[1].AuthorizedOperations, all.AuthorizedOperations}
		}
		s.give(alice, allow(acl.Write, acl.Topic, "mine"), allow(acl.Create, acl.Cluster, ""))
		want(t, operations(), []int32{1<<acl.Write | 1<<acl.Describe, math.MinInt32, 0}, "without DESCRIBE on the cluster")
		want(t, errorsIn(s.observe(controller, &kmsg.DescribeClusterRequest{Version: 1, EndpointType: 2}).reply), []*kerr.Error{clusterDenied}, "controllers")

		s.give(alice, allow(acl.Read, acl.Topic, "mine"), allow(acl.Alter, acl.Cluster, ""))
		want(t, operations(), []int32{1<<acl.Read | 1<<acl.Describe, math.MinInt32, 1<<acl.Alter | 1<<acl.Describe}, "with it")
		s.wantCodes(s.observe(controller, &kmsg.DescribeClusterRequest{Version: 1, EndpointType: 2}).reply)
	})
}

func TestADeniedWriteWithoutAcksClosesTheConnection(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		write := s.sample(kmsg.Produce, s.furnish()).(*kmsg.ProduceRequest)
		write.Version, write.Acks = 12, 0
		before := s.state()
		want(t, s.observe(broker, write), outcome{hungUp: true, logged: true}, "the outcome")
		want(t, s.state(), before, "the state")
	})
}

func TestInspectionShowsOnlyWhatMayBeDescribed(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		s.CreateTopic("mine", []int32{1})
		s.CreateTopic("secret", []int32{1})
		dial := func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
			return s.DialWith(ctx, secure.ACLs().Login(alice), to.Address)
		}
		inspector := inspect.Inspector{Bootstrap: []string{broker}, Dial: dial}
		if _, err := inspector.Clients(t.Context(), time.Second, true); !errors.Is(err, inspect.ErrDenied) {
			t.Errorf("got %v", err)
		}
		if health, err := peer.AskHealth(t.Context(), dial, peer.Endpoint{Address: controller}); err != nil || health.NotReady != "" {
			t.Errorf("got %+v, %v", health, err)
		}

		s.give(alice, allow(acl.Describe, acl.Cluster, ""), allow(acl.Describe, acl.Topic, "mine"))
		synctest.Wait()
		status, err := inspector.Status(t.Context())
		if err != nil || len(status.Topics) != 1 || len(status.Problems) != 1 || !strings.Contains(status.Problems[0].Text, "left out") {
			t.Errorf("got %+v, %v", status, err)
		}
		for topic, wanted := range map[string]error{"mine": nil, "secret": inspect.ErrDenied, "absent": inspect.ErrDenied} {
			if _, err := inspector.Explain(t.Context(), topic); !errors.Is(err, wanted) {
				t.Errorf("explaining %s: got %v", topic, err)
			}
		}
	})
}
