package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/quorum"
)

// UnregisterBroker forgets a broker that has stopped and holds no replica,
// with its settings and its learner. A node that votes keeps its vote.
func (c *Controller) UnregisterBroker(ctx context.Context, req *kmsg.UnregisterBrokerRequest) *kmsg.UnregisterBrokerResponse {
	ctx, cancel := context.WithTimeout(ctx, defaultRequestTimeout)
	defer cancel()
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error { return t.unregisterBroker(ctx, req.BrokerID) })
	return &kmsg.UnregisterBrokerResponse{Version: req.Version, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

func (t *tenure) unregisterBroker(ctx context.Context, id int32) error {
	im := t.store.Image()
	if err := checkDeparture(im, id); err != nil {
		return err
	}
	if t.roster.stillHeard(im.Broker(id), time.Now()) {
		return errStillRunning(id)
	}
	// The learner goes first. If the rest fails, the request can be repeated,
	// and a node that starts again simply joins again.
	if err := t.forgetLearner(ctx, id); err != nil {
		return err
	}
	if err := t.commitOrRefuse(ctx, func(d *draft) error { return d.unregisterBroker(id) }); err != nil {
		return err
	}
	return t.awaitBrokers(ctx)
}

func (t *tenure) forgetLearner(ctx context.Context, id int32) error {
	if slices.ContainsFunc(t.quorum.Status().Load().Members, func(m quorum.Member) bool { return m.NodeID == id && m.Voter }) {
		return nil
	}
	return forClient(t.quorum.Forget(ctx, id))
}

func (d *draft) unregisterBroker(id int32) error {
	before := d.image
	if err := checkDeparture(before, id); err != nil {
		return err
	}
	d.addVisibly(metadata.Record{UnregisterBroker: &id}, metadata.Record{SetConfig: &metadata.ConfigChange{Resource: metadata.OneBroker(id)}})
	// Its min.insync.replicas may have been the cluster's default.
	d.repairPartitions(upheaval{cause: fmt.Sprintf("node %d was unregistered", id), before: before})
	d.log(zap.DebugLevel, "unregistered a broker", zap.Int32("broker", id))
	return nil
}

// checkDeparture keeps the registration of a broker that has replicas. Only by
// it could the controller tell, if the id returns, whether its logs are whole.
func checkDeparture(im *metadata.Image, id int32) error {
	switch b := im.Broker(id); {
	case b == nil:
		return kafka.Errorf(kerr.BrokerIDNotRegistered, "broker %d is not registered", id)
	case b.Active():
		return errStillRunning(id)
	}
	for p := range partitions(im) {
		if slices.Contains(p.Replicas, id) {
			return kafka.Errorf(kerr.InvalidRequest, "broker %d still has replicas, such as that of %s: drain it first", id, p.name())
		}
	}
	return nil
}

func errStillRunning(id int32) error {
	return kafka.Errorf(kerr.InvalidRequest, "broker %d is still running: drain it and stop it first", id)
}
