package wire

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func (c *client) initProducerID(version int16, transactionalID *string, id int64, epoch int16) *kmsg.InitProducerIDResponse {
	c.t.Helper()
	return ask[*kmsg.InitProducerIDResponse](c, &kmsg.InitProducerIDRequest{
		Version: version, TransactionalID: transactionalID, TransactionTimeoutMillis: 60_000, ProducerID: id, ProducerEpoch: epoch,
	})
}

func TestEveryInitProducerIDGivesANewID(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		last := int64(-1)
		for _, v := range c.versions(kmsg.InitProducerID, 0) {
			for _, epoch := range []int16{-1, 0} { // A new producer, then one that starts over.
				got := c.initProducerID(v, nil, since(epoch, 0, last, -1), epoch)
				wantCode(t, got.ErrorCode, nil, v)
				want(t, got.ProducerID > last && got.ProducerEpoch == 0, true, v, got)
				last = got.ProducerID
			}
			refusal := kmsg.InitProducerIDResponse{Version: v, ErrorCode: kerr.InvalidRequest.Code, ProducerID: -1, ProducerEpoch: -1}
			want(t, *c.initProducerID(v, new(""), -1, -1), refusal, "an empty transactional id")
			if v >= 3 {
				want(t, *c.initProducerID(v, nil, last, -1), refusal, "an id without an epoch")
				want(t, *c.initProducerID(v, nil, -1, 0), refusal, "an epoch without an id")
			}
		}
	})
}

func TestProducerIDsStayUniqueAcrossBrokersAndAnOutage(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, nodes *cluster.Cluster) {
		hold := nodes.Hold(cluster.Requests(kmsg.AllocateProducerIDs, 1, cluster.AnyNode))
		wantCode(t, connect(t, nodes, 1).initProducerID(5, nil, -1, -1).ErrorCode, kerr.CoordinatorLoadInProgress)
		hold.Release()
		ids := make(map[int64]bool)
		for range 2 {
			for _, node := range nodes.Nodes() {
				got := connect(t, nodes, node.ID).initProducerID(5, nil, -1, -1)
				wantCode(t, got.ErrorCode, nil, node.ID)
				ids[got.ProducerID] = true
			}
			for _, node := range nodes.Nodes() {
				node.CutPower()
				node.Start()
			}
			nodes.AwaitReady()
		}
		want(t, len(ids), 6, "distinct ids")
	})
}
