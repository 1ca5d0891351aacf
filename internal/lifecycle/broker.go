// Package lifecycle is a broker's side of its dealings with the controller: it
// registers, heartbeats, passes new images on, and hands leadership over.
//
// No image reaches the replicas unless it holds this process's own
// registration, so state replayed from an earlier life is never acted on.
package lifecycle

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

// Settings describes the broker to the cluster.
type Settings struct {
	NodeID    int32
	Rack      string
	Listeners []metadata.Listener // as advertised
	// Endpoint is where the controller reaches this node.
	Endpoint peer.Endpoint
	// TopicDefaults holds this node's static defaults, by topic-level name.
	TopicDefaults map[string]string

	// OfflineDirectories, if set, returns the log directories that have failed.
	OfflineDirectories func() []kafka.UUID

	HeartbeatInterval time.Duration
	SessionTimeout    time.Duration
}

// Registration is what the broker found in its directories.
type Registration struct {
	ClusterID string
	// CleanEpoch is the broker epoch at which it stopped cleanly, or else
	// kafka.NoBrokerEpoch.
	CleanEpoch int64
	// Directories has kafka.LostDirectory for each that has failed.
	Directories []kafka.UUID
	// RaftID and ResumedAt describe its Raft store: see peer.BrokerDetails.
	RaftID, ResumedAt uint64
}

// Replicas is the broker's replica manager.
type Replicas interface {
	// ApplyImage is called from one goroutine, with the latest image.
	ApplyImage(*metadata.Image)
	// LastBatch returns a stored log's last batch's epoch, and its end.
	LastBatch(tp kafka.TopicPartition, id kafka.UUID) (kafka.EpochEnd, error)
	// InSync reports whether the broker has taken its roles, and is in the ISR
	// of each of its partitions that has a leader.
	InSync(*metadata.Image) bool
	// FitnessReports corrects what an image says of the replicas' fitness, and
	// FitnessNews delivers when that cannot wait. Neither waits for a disk.
	FitnessReports(*metadata.Image) []peer.FitnessReport
	FitnessNews() <-chan struct{}
}

// Broker is one incarnation of a broker.
type Broker struct {
	settings    Settings
	incarnation kafka.UUID
	store       *metadata.Store
	controller  *peer.ControllerClient
	logger      *zap.Logger

	replicas atomic.Pointer[Replicas] // nil before Start
	serving  chan struct{}            // closed once first unfenced
	failed   chan error

	ctx         context.Context // ends at Close
	cancel      context.CancelFunc
	member      context.Context // ends at HandOver too
	leave       context.CancelFunc
	goroutines  sync.WaitGroup
	handingOver atomic.Bool
}

// New returns a broker that only answers probes until Start. It takes
// ownership of controller.
func New(s Settings, store *metadata.Store, controller *peer.ControllerClient, logger *zap.Logger) *Broker {
	b := &Broker{
		settings: s, incarnation: kafka.NewUUID(), store: store, controller: controller, logger: logger,
		serving: make(chan struct{}), failed: make(chan error, 1),
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.member, b.leave = context.WithCancel(b.ctx)
	return b
}

// Start registers, heartbeats and follows images, in the background. The logs
// must be loaded, and the endpoint bound.
func (b *Broker) Start(reg Registration, replicas Replicas) {
	b.replicas.Store(&replicas)
	b.goroutines.Go(func() { b.followImages(replicas) })
	b.goroutines.Go(func() {
		if err := b.stayRegistered(b.member, reg); b.member.Err() == nil {
			b.failed <- err
		}
	})
}

func (b *Broker) followImages(replicas Replicas) {
	announceServing := sync.OnceFunc(func() { close(b.serving) })
	for {
		im, replaced := b.store.Images().Watch()
		if self := b.self(im); self != nil {
			replicas.ApplyImage(im)
			if self.Active() {
				announceServing()
			}
		}
		select {
		case <-replaced:
		case <-b.ctx.Done():
			return
		}
	}
}

// self returns this incarnation's registration in im, or nil.
func (b *Broker) self(im *metadata.Image) *metadata.Broker {
	if self := im.Broker(b.settings.NodeID); self != nil && self.Incarnation == b.incarnation {
		return self
	}
	return nil
}

// Epoch returns this incarnation's epoch in the local image, or
// kafka.NoBrokerEpoch.
func (b *Broker) Epoch() int64 {
	if self := b.self(b.store.Image()); self != nil {
		return self.Epoch
	}
	return kafka.NoBrokerEpoch
}

// AwaitServing returns once the broker has first been unfenced.
func (b *Broker) AwaitServing(ctx context.Context) error {
	select {
	case <-b.serving:
		return nil
	case <-b.ctx.Done():
		return errors.New("the broker has stopped")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Ready returns nil if a rolling restart may move on, or else why not.
func (b *Broker) Ready() error {
	im := b.store.Image()
	self, replicas := b.self(im), b.replicas.Load()
	switch {
	case b.handingOver.Load():
		return errors.New("the broker is stopping")
	case self == nil || replicas == nil:
		return errors.New("the broker has not registered")
	case !self.Active():
		return errors.New("the broker is fenced")
	case !(*replicas).InSync(im):
		return errors.New("the broker's replicas are catching up")
	}
	return nil
}

// Probe answers the controller's questions: who is this, and how do its logs end.
func (b *Broker) Probe(_ context.Context, req *peer.Private) (*peer.Private, error) {
	return peer.AnswerProbe(req, b.incarnation, func(log peer.ProbedLog) kafka.EpochEnd {
		replicas := b.replicas.Load()
		if replicas == nil {
			return kafka.NoEpochEnd
		}
		end, err := (*replicas).LastBatch(log.Partition, log.TopicID)
		if err != nil {
			b.logger.Warn("cannot tell the controller how a log ends", zap.Stringer("partition", log.Partition), zap.Error(err))
			return kafka.NoEpochEnd
		}
		return end
	})
}

// Failed delivers the reason, if the controller refuses this broker for good.
func (b *Broker) Failed() <-chan error { return b.failed }

// Close stops the broker's goroutines and waits for them.
func (b *Broker) Close() {
	b.cancel()
	b.goroutines.Wait()
	b.controller.Close()
}
