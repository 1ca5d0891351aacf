package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

var invalidNames = []string{"", ".", "..", "../escape", "a/b", "a b", "é", "nul\x00", strings.Repeat("x", 250)}

func metadataRequest(version int16, create bool, names ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Version: version, AllowAutoTopicCreation: create}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

// metadata asks about the named topics, or about all.
func (c *client) metadata(version int16, names ...string) *kmsg.MetadataResponse {
	c.t.Helper()
	return ask[*kmsg.MetadataResponse](c, metadataRequest(version, false, names...))
}

func topicNames(reply *kmsg.MetadataResponse) (names []string) {
	for _, t := range reply.Topics {
		names = append(names, *t.Topic)
	}
	return names
}

func addresses(reply *kmsg.MetadataResponse) (all []string) {
	for _, b := range reply.Brokers {
		all = append(all, fmt.Sprint(b.Host, ":", b.Port))
	}
	return all
}

func TestMetadataDescribesATopicInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("described", 1)
		for _, v := range c.versions(kmsg.Metadata, 0) {
			reply := c.metadata(v, made.name, made.name)
			want(t, topicNames(reply), []string{made.name}, v)
			want(t, reply.ControllerID, since[int32](v, 1, 1, -1), v, "controller")
			want(t, reply.ClusterID != nil, v >= 2, v, "cluster id")
			want(t, reply.Topics[0].TopicID, since(v, 10, made.id, kafka.UUID{}), v)
			want(t, reply.Topics[0].Partitions, []kmsg.MetadataResponseTopicPartition{
				{Leader: 1, LeaderEpoch: since[int32](v, 7, 0, -1), Replicas: []int32{1}, ISR: []int32{1}},
			}, v)

			request := metadataRequest(v, false)
			c.send(request, 0, 0, 0)
			want(t, slices.Contains(topicNames(replyTo[*kmsg.MetadataResponse](c, request)), made.name), true, v, "all, with spare bytes")
			request.Topics = []kmsg.MetadataRequestTopic{}
			want(t, len(ask[*kmsg.MetadataResponse](c, request).Topics) > 0, v == 0, v, "an empty list means all")
		}
	})
}

func TestMetadataFindsTopicsByID(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("by-id", 1)
		for _, v := range c.versions(kmsg.Metadata, 10) {
			for id, err := range map[kafka.UUID]*kerr.Error{made.id: nil, absent.id: kerr.UnknownTopicID} {
				got := ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: v, Topics: []kmsg.MetadataRequestTopic{{TopicID: id}}}).Topics[0]
				wantCode(t, got.ErrorCode, since(v, 12, err, kerr.InvalidRequest), v)
				want(t, got.TopicID, id, v)
				want(t, len(got.Partitions) == 1, v >= 12 && err == nil, v)
			}
		}
	})
}

func TestWithNoAuthorizerEveryOperationIsAllowed(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		request := metadataRequest(10, false, c.create("operations", 1).name, absent.name)
		request.IncludeClusterAuthorizedOperations, request.IncludeTopicAuthorizedOperations = true, true
		reply := ask[*kmsg.MetadataResponse](c, request)
		want(t, reply.AuthorizedOperations, 0b1_1111_1010_0000, "the cluster")
		for _, got := range reply.Topics {
			want(t, got.AuthorizedOperations, 0b1101_1111_1000, *got.Topic)
		}
	})
}

func TestMetadataSaysWhyATopicIsMissing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.create("col.lides", 1)
		for _, v := range c.versions(kmsg.Metadata, 0) {
			if v >= 4 {
				wantCode(t, c.metadata(v, absent.name).Topics[0].ErrorCode, kerr.UnknownTopicOrPartition, v)
			}
			for _, name := range invalidNames {
				for _, create := range []bool{false, true} {
					got := ask[*kmsg.MetadataResponse](c, metadataRequest(v, create, name)).Topics[0]
					wantCode(t, got.ErrorCode, kerr.InvalidTopicException, v, create, name)
				}
			}
		}
	})
}

// Kafka's first answer is an error. Ours waits briefly, and has the topic.
func TestATopicIsCreatedOnlyIfBrokerAndRequestAllow(t *testing.T) {
	shape := cluster.Combined(2, "num.partitions=3")
	shape.NodeSettings = func(id int32) []string { return []string{fmt.Sprint("auto.create.topics.enable=", id == 1)} }
	cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
		for _, node := range shape.Brokers {
			c := connect(t, nodes, node)
			for _, v := range c.versions(kmsg.Metadata, 0) {
				for _, allow := range []bool{false, true} {
					name := fmt.Sprint("t-", node, "-", v, "-", allow)
					got := ask[*kmsg.MetadataResponse](c, metadataRequest(v, allow, name)).Topics[0]
					created := node == 1 && (allow || v < 4)
					want(t, nodes.Image().Topic(name) != nil, created, name)
					want(t, len(got.Partitions) == 3, created, name)
					want(t, got.ErrorCode == kerr.UnknownTopicOrPartition.Code, !created, name)
				}
			}
		}
	})
}

func TestClientsThatAskAtOnceShareOneCreation(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		hold := nodes.Hold(cluster.Requests(kmsg.Envelope, 1, cluster.AnyNode))
		request := metadataRequest(13, true, "wanted")
		wantCode(t, ask[*kmsg.MetadataResponse](connect(t, nodes, 1), request).Topics[0].ErrorCode, kerr.LeaderNotAvailable, "while it is slow")
		askers := []*client{connect(t, nodes, 1), connect(t, nodes, 1), connect(t, nodes, 2)}
		for _, c := range askers {
			c.send(request)
		}
		id := nodes.Track("wanted").ID
		want(t, hold.Count(), 1, "creations by broker 1")
		hold.Release()
		for _, c := range askers {
			want(t, replyTo[*kmsg.MetadataResponse](c, request).Topics[0].TopicID, id)
		}
	})
}

func TestInvalidNamesNeverReachTheDisk(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		directories := func() (names []string) {
			for _, dir := range []string{"/", cluster.DataDir} {
				entries, err := nodes.Node(1).Disk.List(dir)
				must(t, err)
				for _, entry := range entries {
					names = append(names, entry.Name)
				}
			}
			return names
		}
		c, before := connect(t, nodes, 1), directories()
		for _, name := range invalidNames {
			ask[*kmsg.MetadataResponse](c, metadataRequest(13, true, name))
			c.createTopics(7, newTopic(name, 1, 1))
			c.write(topic{name: name}, "value")
		}
		want(t, directories(), before)
		want(t, topicNames(c.metadata(13)), nil)
	})
}

func TestClientsAreGivenTheListenerThatTheyCameIn(t *testing.T) {
	shape := cluster.Combined(2, "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT")
	shape.NodeSettings = func(id int32) []string {
		if id == 2 {
			return nil
		}
		return []string{
			"listeners=PLAINTEXT://node1:9092,OUTSIDE://node1:9094,CONTROLLER://node1:9093",
			"advertised.listeners=PLAINTEXT://node1:9092,OUTSIDE://public.example:443",
		}
	}
	cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
		nodes.CreateTopic("inside", []int32{2})
		outside := connectTo(t, nodes, 1, 9094)
		want(t, addresses(connect(t, nodes, 1).metadata(13)), []string{"node1:9092", "node2:9092"})
		want(t, outside.describeCluster(2, 1, false).Brokers, []kmsg.DescribeClusterResponseBroker{{NodeID: 1, Host: "public.example", Port: 443}})
		for _, v := range outside.versions(kmsg.Metadata, 0) {
			reply := outside.metadata(v)
			want(t, addresses(reply), []string{"public.example:443"}, v)
			wantCode(t, reply.Topics[0].Partitions[0].ErrorCode, since(v, 6, kerr.ListenerNotFound, kerr.LeaderNotAvailable), v)
		}
	})
}

func TestAFencedBrokerIsNeitherListedNorNamedController(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		nodes.CreateTopic("lone", []int32{1})
		shared := nodes.CreateTopic("shared", []int32{1, 2})
		nodes.Node(1).Kill()
		shared.AwaitLeader(2)
		c := connect(t, nodes, 2)
		nodes.Await("broker 2 to hear", func() bool { return len(c.metadata(13).Brokers) == 2 })
		for _, v := range c.versions(kmsg.Metadata, 0) {
			reply := c.metadata(v, "lone", "shared")
			want(t, addresses(reply), []string{"node2:9092", "node3:9092"}, v)
			want(t, reply.ControllerID, since[int32](v, 1, 2, -1), v)
			wantCode(t, reply.Topics[0].Partitions[0].ErrorCode, kerr.LeaderNotAvailable, v)
			want(t, reply.Topics[0].Partitions[0].Leader, -1, v)
			want(t, reply.Topics[1].Partitions[0], kmsg.MetadataResponseTopicPartition{
				Leader: 2, LeaderEpoch: since[int32](v, 7, 1, -1), ISR: []int32{2},
				Replicas: since(v, 1, []int32{1, 2}, []int32{2}), OfflineReplicas: since(v, 5, []int32{1}, nil),
				ErrorCode: since(v, 1, 0, kerr.ReplicaNotAvailable.Code),
			}, v)
		}
	})
}
