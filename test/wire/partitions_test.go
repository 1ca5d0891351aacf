package wire

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

func grown(name string, count int32, replicas ...[]int32) kmsg.CreatePartitionsRequestTopic {
	t := kmsg.CreatePartitionsRequestTopic{Topic: name, Count: count}
	for _, ids := range replicas {
		t.Assignment = append(t.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: ids})
	}
	return t
}

func (c *client) createPartitions(version int16, topics ...kmsg.CreatePartitionsRequestTopic) []kmsg.CreatePartitionsResponseTopic {
	c.t.Helper()
	return ask[*kmsg.CreatePartitionsResponse](c, &kmsg.CreatePartitionsRequest{Version: version, TimeoutMillis: 30_000, Topics: topics}).Topics
}

func TestAddedPartitionsAreSpreadKnownEverywhereAndTakeWritesAtOnce(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, nodes *cluster.Cluster) {
		brokers := map[int32]*client{1: connect(t, nodes, 1), 2: connect(t, nodes, 2), 3: connect(t, nodes, 3)}
		c := brokers[1]
		topic := topic{"t", c.createTopics(7, newTopic("t", 2, 2))[0].TopicID}
		count, led := int32(2), map[int32]int{}
		for _, v := range c.versions(kmsg.CreatePartitions, 0) {
			count++
			wantCode(t, c.createPartitions(v, grown("t", count))[0].ErrorCode, nil, v)
			for _, broker := range brokers {
				added := broker.metadata(13, "t").Topics[0].Partitions[count-1]
				want(t, len(added.ISR), 2, v)
				wantCode(t, brokers[added.Leader].produce(12, -1, topic, count-1, recordtest.Batch("a")).ErrorCode, nil, v)
			}
		}
		for _, p := range c.metadata(13, "t").Topics[0].Partitions {
			led[p.Leader]++
		}
		want(t, led, map[int32]int{1: 2, 2: 2, 3: 2})
		wantCode(t, c.createPartitions(3, grown("t", count+1, []int32{3, 1}))[0].ErrorCode, nil)
		want(t, c.metadata(13, "t").Topics[0].Partitions[count].Replicas, []int32{3, 1})
	})
}

func TestABadOrValidatedGrowthAddsNothing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("t", 2)
		c.create("neighbour", 1)
		c.create("__consumer_offsets", 1)
		count := int32(1)
		for err, topics := range map[*kerr.Error][]kmsg.CreatePartitionsRequestTopic{
			kerr.UnknownTopicOrPartition:  {grown("absent", 3)},
			kerr.InvalidPartitions:        {grown("t", 2), grown("t", 1), grown("t", -1)},
			kerr.PolicyViolation:          {grown("t", 1<<31-1)},
			kerr.InvalidRequest:           {grown("__consumer_offsets", 2)},
			kerr.InvalidReplicaAssignment: {grown("t", 4, []int32{1}), grown("t", 3, []int32{7}), grown("t", 3, []int32{1, 1}), grown("t", 3, nil)},
		} {
			for _, asked := range topics {
				count++
				got := c.createPartitions(3, asked, grown("neighbour", count))
				wantCode(t, got[0].ErrorCode, err, asked)
				want(t, got[0].ErrorMessage != nil, true, asked, "has a message")
				wantCode(t, got[1].ErrorCode, nil, asked)
			}
		}
		wantCode(t, c.createPartitions(3, grown("t", 3), grown("t", 4))[0].ErrorCode, kerr.InvalidRequest)
		validation := &kmsg.CreatePartitionsRequest{Version: 3, ValidateOnly: true, Topics: []kmsg.CreatePartitionsRequestTopic{grown("t", 3)}}
		wantCode(t, ask[*kmsg.CreatePartitionsResponse](c, validation).Topics[0].ErrorCode, nil)
		want(t, len(c.metadata(13, "t").Topics[0].Partitions), 2)
	})
}

func pageRequest(limit int32, names ...string) *kmsg.DescribeTopicPartitionsRequest {
	request := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
	}
	return request
}

// pages follows cursors to the end.
func (c *client) pages(request *kmsg.DescribeTopicPartitionsRequest) (pages [][]string) {
	for {
		reply := ask[*kmsg.DescribeTopicPartitionsResponse](c, request)
		var page []string
		for _, topic := range reply.Topics {
			if topic.ErrorCode != 0 {
				page = append(page, *topic.Topic+" "+kerr.TypedErrorForCode(topic.ErrorCode).Message)
			}
			for _, p := range topic.Partitions {
				page = append(page, fmt.Sprint(*topic.Topic, p.Partition))
			}
		}
		if pages = append(pages, page); reply.NextCursor == nil {
			return pages
		}
		request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: reply.NextCursor.Topic, Partition: reply.NextCursor.Partition}
	}
}

func TestPartitionsAreDescribedInPages(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, "max.request.partition.size.limit=3"), func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		c.create("b", 2)
		c.create("a", 4)
		want(t, c.pages(pageRequest(2000)), [][]string{{"a0", "a1", "a2"}, {"a3", "b0", "b1"}})
		want(t, c.pages(pageRequest(2, "b", "a", "b")), [][]string{{"a0", "a1"}, {"a2", "a3"}, {"b0", "b1"}})
		want(t, c.pages(pageRequest(0, "b")), [][]string{{"b0"}, {"b1"}})
		want(t, c.pages(pageRequest(9, "c", "a b")), [][]string{{"a b INVALID_TOPIC_EXCEPTION", "c UNKNOWN_TOPIC_OR_PARTITION"}})
		for _, test := range []struct {
			topic     string
			partition int32
			page      []string
		}{{"a", 0, []string{"b INVALID_REQUEST"}}, {"b", -1, []string{"b INVALID_REQUEST"}}, {"b", 9, nil}} {
			request := pageRequest(9, "b")
			request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: test.topic, Partition: test.partition}
			want(t, c.pages(request), [][]string{test.page}, test)
		}
	})
}

func TestADescribedPartitionShowsItsEligibleAndOfflineReplicas(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		topic := nodes.CreateTopic("t", []int32{1, 2}, "min.insync.replicas=2")
		nodes.Node(2).Terminate()
		nodes.Await("broker 1 to hear of it", func() bool { return nodes.Node(1).Image().Broker(2).Fenced })
		got := ask[*kmsg.DescribeTopicPartitionsResponse](connect(t, nodes, 1), pageRequest(9, "t")).Topics[0]
		want(t, got.TopicID, topic.ID)
		want(t, got.Partitions, []kmsg.DescribeTopicPartitionsResponseTopicPartition{{
			LeaderID: 1, Replicas: []int32{1, 2}, ISR: []int32{1}, EligibleLeaderReplicas: []int32{2}, OfflineReplicas: []int32{2},
		}})
	})
}
