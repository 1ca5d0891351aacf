package wire

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func TestAdminRequestsWaitOutAControllerFailover(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, first := connect(t, nodes, 1), nodes.Controller()
		first.Kill()
		made := c.create("forwarded", 1)
		first.Start()
		nodes.AwaitReady()
		nodes.Controller().Kill()
		wantCode(t, c.deleteTopics(6, topic{id: made.id})[0].ErrorCode, nil)
		want(t, topicNames(c.metadata(13)), nil)
	})
}

func TestAChangeWhoseReplyIsLostIsNeitherRepeatedNorCalledRefused(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, request := connect(t, nodes, 1), createRequest(7, newTopic("unsure", 1, 1))
		hold := nodes.Hold(cluster.Replies(kmsg.Envelope, cluster.AnyNode, 1))
		c.send(request)
		nodes.AwaitHeld(hold)
		nodes.Controller().Kill()
		got := replyTo[*kmsg.CreateTopicsResponse](c, request).Topics[0]
		wantCode(t, got.ErrorCode, kerr.RequestTimedOut)
		want(t, strings.Contains(*got.ErrorMessage, "may or may not"), true, *got.ErrorMessage)
		nodes.Track("unsure")
	})
}

func TestWithNoControllerAdminRequestsTimeOut(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		kept, c := nodes.CreateTopic("kept", []int32{1}), connect(t, nodes, 1)
		for _, id := range []int32{7, 8, 9} {
			nodes.Node(id).Kill()
		}
		wantCode(t, c.createTopics(7, newTopic("never", 1, 1))[0].ErrorCode, kerr.RequestTimedOut)
		wantCode(t, c.deleteTopics(5, tracked(kept))[0].ErrorCode, kerr.RequestTimedOut)
		reply := c.metadata(13)
		want(t, topicNames(reply), []string{"kept"})
		want(t, reply.ControllerID, 1)
	})
}
