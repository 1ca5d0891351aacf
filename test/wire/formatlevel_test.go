package wire

import (
	"encoding/json"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/format"
	"highwater/internal/peer"
	"highwater/test/cluster"
)

func TestAnyBrokerDescribesTheFormatLevelAndRefusesOneThatNobodyKnows(t *testing.T) {
	shape := cluster.Shape{Brokers: []int32{1, 2}, Controllers: []int32{7}}
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		ask := func(key int16, body string) (reply format.Reply) {
			answer := cluster.Ask[*peer.Private](c, 1, &peer.Private{APIKey: key, Body: []byte(body)})
			want(t, json.Unmarshal(answer.Body, &reply), nil)
			return reply
		}
		c.Node(2).Kill()
		c.AwaitFenced(2)
		c.Await("the controller to miss broker 2", func() bool { return !ask(format.KeyDescribe, "").Status.Nodes[1].Running })
		want(t, ask(format.KeyDescribe, "").Status, format.Status{Level: format.Latest, Nodes: []format.Node{
			{ID: 1, Broker: true, Knows: format.Latest, Running: true},
			{ID: 2, Broker: true, Knows: format.Latest},
			{ID: 7, Controller: true, Knows: format.Latest, Running: true},
		}})

		present, _ := json.Marshal(format.Raise{Level: format.Latest})
		for body, code := range map[string]int16{
			string(present):   0,
			`{"level":99}`:    kerr.InvalidUpdateVersion.Code,
			`{"level":-1}`:    kerr.InvalidUpdateVersion.Code,
			`{"level":99999}`: kerr.InvalidRequest.Code,
			``:                kerr.InvalidRequest.Code,
		} {
			want(t, ask(format.KeyRaise, body).ErrorCode, code, body)
		}
		want(t, c.Image().FormatLevel, format.Latest)
		want(t, c.Logged("raised the format level"), false)
	})
}
