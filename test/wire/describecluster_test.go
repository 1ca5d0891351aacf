package wire

import (
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func (c *client) describeCluster(version int16, endpointType int8, fenced bool) *kmsg.DescribeClusterResponse {
	c.t.Helper()
	return ask[*kmsg.DescribeClusterResponse](c, &kmsg.DescribeClusterRequest{Version: version, EndpointType: endpointType, IncludeFencedBrokers: fenced})
}

func TestDescribeClusterAgreesWithMetadata(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		metadata := c.metadata(13)
		for _, v := range c.versions(kmsg.DescribeCluster, 0) {
			want(t, *c.describeCluster(v, 1, false), kmsg.DescribeClusterResponse{
				Version: v, EndpointType: 1, ClusterID: *metadata.ClusterID, ControllerID: 1, ClusterAuthorizedOperations: math.MinInt32,
				Brokers: []kmsg.DescribeClusterResponseBroker{{NodeID: 1, Host: metadata.Brokers[0].Host, Port: metadata.Brokers[0].Port}},
			}, v)
			request := &kmsg.DescribeClusterRequest{Version: v, EndpointType: 1, IncludeClusterAuthorizedOperations: true}
			want(t, ask[*kmsg.DescribeClusterResponse](c, request).ClusterAuthorizedOperations, 0b1_1111_1010_0000, v)
			wantCode(t, c.describeCluster(v, 2, false).ErrorCode, since(v, 1, kerr.MismatchedEndpointType, nil), v)
			wantCode(t, c.describeCluster(v, 9, false).ErrorCode, since(v, 1, kerr.UnsupportedEndpointType, nil), v)
		}
	})
}

func TestDescribeClusterListsControllersAndFencedBrokersOnRequest(t *testing.T) {
	cluster.Run(t, cluster.Separate("broker.rack=east"), func(t *testing.T, nodes *cluster.Cluster) {
		controller := connectTo(t, nodes, 8, cluster.ControllerPort)
		reply := controller.describeCluster(2, 2, false)
		want(t, reply.ControllerID, nodes.Controller().ID)
		want(t, len(reply.Brokers), 3, "controllers")
		wantCode(t, controller.describeCluster(2, 1, false).ErrorCode, kerr.MismatchedEndpointType)
		wantCode(t, controller.describeCluster(0, 1, false).ErrorCode, kerr.InvalidRequest)

		nodes.Node(1).Kill()
		c := connect(t, nodes, 2)
		nodes.Await("broker 1 to be left out", func() bool { return len(c.describeCluster(2, 1, false).Brokers) == 2 })
		reply = c.describeCluster(2, 1, true)
		want(t, reply.Brokers[0], kmsg.DescribeClusterResponseBroker{NodeID: 1, Host: "node1", Port: 9092, Rack: new("east"), IsFenced: true})
		want(t, reply.ControllerID, 2)
	})
}
