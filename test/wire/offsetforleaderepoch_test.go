package wire

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func (c *client) wantEpochEnd(version int16, t topic, current, asked int32, err *kerr.Error, epoch int32, end int64) {
	c.t.Helper()
	got := ask[*kmsg.OffsetForLeaderEpochResponse](c, &kmsg.OffsetForLeaderEpochRequest{
		Version: version, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
			Topic: t.name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: current, LeaderEpoch: asked}},
		}},
	}).Topics[0].Partitions[0]
	wantCode(c.t, got.ErrorCode, err, version, "epoch", asked)
	want(c.t, got.EndOffset, end, version, "the end of epoch", asked)
	want(c.t, got.LeaderEpoch, since(version, 1, epoch, -1), version, "epoch", asked)
}

func TestTheCurrentEpochEndsAtTheLogEnd(t *testing.T) {
	alone(t, func(_ *testing.T, c *client) {
		made := c.create("epochs", 1)
		c.wantEpochEnd(4, made, 0, 0, nil, 0, 0)
		c.write(made, "a", "b")
		for _, v := range c.versions(kmsg.OffsetForLeaderEpoch, 0) {
			c.wantEpochEnd(v, made, -1, 0, nil, 0, 2)
			c.wantEpochEnd(v, made, -1, 1, nil, -1, -1)
			c.wantEpochEnd(v, made, -1, -1, nil, -1, -1)
			c.wantEpochEnd(v, absent, -1, 0, kerr.UnknownTopicOrPartition, -1, -1)
			if v >= 2 {
				c.wantEpochEnd(v, made, 1, 0, kerr.UnknownLeaderEpoch, -1, -1)
			}
		}
	})
}

func TestAnEarlierEpochEndsWhereTheNextBegan(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		made := nodes.CreateTopic("epochs", []int32{1, 2})
		made.Write("a", "b")
		nodes.Node(1).Terminate()
		made.Write("c")
		leader := connect(t, nodes, 2)
		for _, v := range leader.versions(kmsg.OffsetForLeaderEpoch, 0) {
			leader.wantEpochEnd(v, tracked(made), 1, 0, nil, 0, 2)
			leader.wantEpochEnd(v, tracked(made), 1, 1, nil, 1, 3)
			connect(t, nodes, 3).wantEpochEnd(v, tracked(made), 1, 0, kerr.NotLeaderForPartition, -1, -1)
			if v >= 2 {
				leader.wantEpochEnd(v, tracked(made), 0, 0, kerr.FencedLeaderEpoch, -1, -1)
			}
		}
	})
}
