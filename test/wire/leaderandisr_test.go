package wire

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func TestOrdersAreTakenOnlyWhereNodeTrafficArrives(t *testing.T) {
	const outsidePort = 9094
	shape := cluster.Shape{
		Brokers: []int32{1, 2}, Controllers: []int32{1},
		Settings: []string{"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT"},
		NodeSettings: func(id int32) []string {
			return map[int32][]string{2: {"listeners=PLAINTEXT://node2:9092,OUTSIDE://node2:9094"}}[id]
		},
	}
	cluster.Run(t, shape, func(t *testing.T, nodes *cluster.Cluster) {
		for _, test := range []struct {
			node           int32
			takes, refuses int
		}{{1, cluster.ControllerPort, cluster.ClientPort}, {2, cluster.ClientPort, outsidePort}} {
			c, inside := connect(t, nodes, test.node), connectTo(t, nodes, test.node, test.takes)
			made := nodes.CreateTopic(cluster.Host(test.node), []int32{test.node})
			for v := int16(5); v <= 7; v++ {
				epoch, replicas := int32(v), []int32{test.node}
				order := &kmsg.LeaderAndISRRequest{
					Version: v, ControllerID: 1, ControllerEpoch: int32(nodes.Controller().Quorum().Term), BrokerEpoch: -1,
					TopicStates: []kmsg.LeaderAndISRRequestTopicState{{
						Topic: made.Name, TopicID: made.ID, PartitionStates: []kmsg.LeaderAndISRRequestTopicPartition{
							{Leader: test.node, LeaderEpoch: epoch, ZKVersion: epoch, ISR: replicas, Replicas: replicas},
						},
					}},
				}
				want(t, connectTo(t, nodes, test.node, test.refuses).refuses(order), true, test.node, v)
				c.wantEpochEnd(4, tracked(made), epoch, epoch, kerr.UnknownLeaderEpoch, -1, -1)
				wantCode(t, ask[*kmsg.LeaderAndISRResponse](inside, order).Topics[0].Partitions[0].ErrorCode, nil, test.node, v)
				c.wantEpochEnd(4, tracked(made), epoch, epoch, nil, epoch, 0)

				order.BrokerEpoch = nodes.Image().Broker(test.node).Epoch - 1
				wantCode(t, ask[*kmsg.LeaderAndISRResponse](inside, order).ErrorCode, kerr.StaleBrokerEpoch, test.node, v)
				order.BrokerEpoch, order.ControllerEpoch = -1, order.ControllerEpoch-1
				wantCode(t, ask[*kmsg.LeaderAndISRResponse](inside, order).ErrorCode, kerr.StaleControllerEpoch, test.node, v)
			}
			want(t, inside.refuses(&kmsg.LeaderAndISRRequest{Version: 4}), true, test.node, "v4")
		}
	})
}
