package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// handOverPoll is how long a stopping broker's heartbeat is held for the other
// brokers' acknowledgements, before it is told to ask again.
const handOverPoll = 250 * time.Millisecond

// Heartbeat renews a broker's session, or hands its partitions over to others.
// It also tells of log directories that have failed.
func (c *Controller) Heartbeat(ctx context.Context, req *kmsg.BrokerHeartbeatRequest) *kmsg.BrokerHeartbeatResponse {
	resp := kmsg.NewPtrBrokerHeartbeatResponse()
	resp.Version = req.Version
	resp.ErrorCode = kafka.ErrorCode(c.serve(ctx, func(ctx context.Context, t *tenure) error {
		b, err := registered(t.store.Image(), req.BrokerID, req.BrokerEpoch)
		if err != nil {
			return err
		}
		if err := t.hearFitness(ctx, req); err != nil {
			return err
		}
		resp.IsCaughtUp, resp.IsFenced = req.CurrentMetadataOffset >= b.Epoch, b.Fenced
		if !req.WantShutdown {
			t.roster.heard(b, resp.IsCaughtUp && !req.WantFence, time.Now())
		}
		if len(newlyFailed(b, req.OfflineLogDirs)) > 0 {
			if err := t.commit(ctx, func(d *draft) { d.failDirectories(req) }); err != nil {
				return err
			}
		}
		if req.WantShutdown {
			resp.IsFenced = true
			resp.ShouldShutdown, err = t.handOver(ctx, b)
		}
		return err
	}))
	return resp
}

// handOver reports whether the brokers have acknowledged that b has stopped.
func (t *tenure) handOver(ctx context.Context, b *metadata.Broker) (done bool, err error) {
	if err := t.commitOrRefuse(ctx, func(d *draft) error { return d.stopBroker(b.ID, b.Epoch) }); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, handOverPoll)
	defer cancel()
	return t.awaitBrokers(ctx, b.ID) == nil, nil
}

// stopBroker fences a broker for the rest of its epoch.
func (d *draft) stopBroker(id int32, epoch int64) error {
	b, err := registered(d.image, id, epoch)
	if err != nil || b.Stopping {
		return err
	}
	d.addVisibly(metadata.Record{ChangeBroker: &metadata.BrokerChange{ID: id, Fenced: true, Stopping: true, Cause: "it was told to stop", Time: d.now.UTC()}})
	d.repairPartitions(upheaval{cause: fmt.Sprintf("node %d is stopping", id)})
	d.log(zap.InfoLevel, "a broker is stopping", zap.Int32("broker", id))
	return nil
}
