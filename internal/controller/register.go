package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

const (
	// twinProbeTimeout bounds the wait for a predecessor that may be alive.
	twinProbeTimeout = 500 * time.Millisecond
	// maxBrokers bounds the broker ids that a cluster remembers.
	maxBrokers = 10_000
)

// applicant is a broker that asks to register.
type applicant struct {
	broker     metadata.Broker // without an epoch
	cleanEpoch int64
	resumedAt  uint64 // the last Raft index that it had stored
	diskFailed bool   // it has a log directory besides those that work
	// predecessor is what became of the id's registration at predecessorEpoch.
	predecessor      vitality
	predecessorEpoch int64
}

type vitality int8

const (
	silent vitality = iota
	alive
	dead
)

// RegisterBroker admits a new incarnation of a broker, fenced, and fences the
// one before it in the same entry.
func (c *Controller) RegisterBroker(ctx context.Context, req *kmsg.BrokerRegistrationRequest) *kmsg.BrokerRegistrationResponse {
	var epoch int64
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		if req.ClusterID != t.clusterID {
			return kerr.InconsistentClusterID
		}
		a, err := readApplicant(req)
		if err != nil {
			return err
		}
		if old := t.store.Image().Broker(req.BrokerID); old != nil && old.Incarnation != a.broker.Incarnation {
			a.predecessor, a.predecessorEpoch = t.probeVitality(ctx, old), old.Epoch
		}
		return t.commitOrRefuse(ctx, func(d *draft) (refusal error) {
			epoch, refusal = d.register(a)
			return refusal
		})
	})
	resp := kmsg.NewPtrBrokerRegistrationResponse()
	resp.Version, resp.ErrorCode, resp.BrokerEpoch = req.Version, kafka.ErrorCode(err), epoch
	if err != nil {
		resp.BrokerEpoch = kafka.NoBrokerEpoch
		if !kerr.IsRetriable(kerr.ErrorForCode(resp.ErrorCode)) {
			c.logger.Warn("refused a broker's registration", zap.Int32("broker", req.BrokerID), zap.Error(err))
		}
	}
	return resp
}

func readApplicant(req *kmsg.BrokerRegistrationRequest) (applicant, error) {
	details, err := peer.ReadBrokerDetails(req)
	if err != nil {
		return applicant{}, kafka.Errorf(kerr.InvalidRegistration, "%w", err)
	}
	b := metadata.Broker{
		ID: req.BrokerID, Incarnation: req.IncarnationID, Fenced: true, DefaultMinISR: int(details.DefaultMinISR),
		NodeListener: details.Endpoint.Listener, NodeAddress: details.Endpoint.Address, RaftID: details.RaftID,
	}
	if b.ID < 0 || b.Incarnation.IsZero() || b.NodeAddress == "" {
		return applicant{}, kafka.Errorf(kerr.InvalidRegistration, "a broker needs an id, an incarnation and an address")
	}
	if req.Rack != nil {
		b.Rack = *req.Rack
	}
	for _, l := range req.Listeners {
		protocol, known := peer.ProtocolWithID(l.SecurityProtocol)
		if !known {
			return applicant{}, kafka.Errorf(kerr.InvalidRegistration, "the security protocol %d is unknown", l.SecurityProtocol)
		}
		b.Listeners = append(b.Listeners, metadata.Listener{Name: l.Name, Host: l.Host, Port: l.Port, Protocol: protocol})
	}
	for _, id := range req.LogDirs {
		if id != kafka.LostDirectory {
			b.Directories = append(b.Directories, id)
		}
	}
	return applicant{broker: b, cleanEpoch: req.PreviousBrokerEpoch, resumedAt: details.ResumedAt, diskFailed: len(b.Directories) < len(req.LogDirs)}, nil
}

// probeVitality asks whoever is at b's endpoint who they are.
func (t *tenure) probeVitality(ctx context.Context, b *metadata.Broker) vitality {
	ctx, cancel := context.WithTimeout(ctx, twinProbeTimeout)
	defer cancel()
	answer, err := peer.Probe(ctx, t.dial, endpointOf(b), nil)
	switch {
	case err == nil && answer.Incarnation == b.Incarnation:
		return alive
	case err == nil || errors.Is(err, syscall.ECONNREFUSED):
		return dead
	}
	return silent
}

func endpointOf(b *metadata.Broker) peer.Endpoint {
	return peer.Endpoint{Listener: b.NodeListener, Address: b.NodeAddress}
}

// register returns the applicant's broker epoch.
func (d *draft) register(a applicant) (int64, error) {
	before, b := d.image, a.broker
	old := before.Broker(b.ID)
	if old != nil && old.Incarnation == b.Incarnation {
		return old.Epoch, nil // A retry.
	}
	if err := a.admissible(before); err != nil {
		return kafka.NoBrokerEpoch, err
	}
	// This entry's index is at least this, so the next epoch will be greater.
	b.Epoch = int64(before.Index + 1)
	if old != nil {
		b.LastServed = lastServed(old)
	}
	d.addVisibly(metadata.Record{RegisterBroker: &b})

	u := upheaval{cause: fmt.Sprintf("node %d restarted", b.ID), before: before}
	if old != nil {
		u.restarted = a.storageSince(old)
		u.cause += u.restarted.describe()
	}
	d.repairPartitions(u)
	d.log(zap.InfoLevel, "registered a broker", zap.Int32("broker", b.ID), zap.Int64("broker_epoch", b.Epoch), zap.Bool("unclean", old != nil && !u.restarted.clean))
	return b.Epoch, nil
}

func (a applicant) admissible(im *metadata.Image) error {
	old := im.Broker(a.broker.ID)
	switch {
	case old == nil && len(im.Brokers()) >= maxBrokers:
		return kafka.Errorf(kerr.InvalidRegistration, "a cluster has at most %d brokers", maxBrokers)
	case old == nil:
		return nil
	case old.Epoch != a.predecessorEpoch:
		return kafka.Errorf(kerr.BrokerNotAvailable, "another process registered with the same id meanwhile")
	case a.predecessor == alive && !old.Stopping:
		return kafka.Errorf(kerr.DuplicateBrokerRegistration, "a broker with the same id is running at %s", old.NodeAddress)
	case a.predecessor == silent && !old.Fenced && !slices.ContainsFunc(old.Directories, a.holds):
		// Directories are locked, so holding one would prove the other dead.
		return kafka.Errorf(kerr.BrokerNotAvailable, "a broker with the same id may be running at %s", old.NodeAddress)
	}
	return nil
}

func (a applicant) holds(dir kafka.UUID) bool { return slices.Contains(a.broker.Directories, dir) }

// registered returns the broker that a request names, unless its epoch is over.
func registered(im *metadata.Image, id int32, epoch int64) (*metadata.Broker, error) {
	if b := im.Broker(id); b != nil && b.Epoch == epoch {
		return b, nil
	}
	return nil, kerr.StaleBrokerEpoch
}
