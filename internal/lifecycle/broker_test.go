package lifecycle

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/peer"
	"highwater/internal/watch"
)

// The controller's tests run this package against a real controller.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type replicas struct {
	applied atomic.Pointer[metadata.Image]
	inSync  atomic.Bool
}

func (r *replicas) ApplyImage(im *metadata.Image) { r.applied.Store(im) }
func (r *replicas) InSync(*metadata.Image) bool   { return r.inSync.Load() }
func (*replicas) LastBatch(kafka.TopicPartition, kafka.UUID) (kafka.EpochEnd, error) {
	return kafka.EpochEnd{Epoch: 3, End: 7}, nil
}

// withoutController returns a broker whose cluster has no quorum.
func withoutController(t *testing.T, c *metadatatest.Cluster) *Broker {
	settings := Settings{NodeID: 1, HeartbeatInterval: 500 * time.Millisecond, SessionTimeout: 3 * time.Second}
	b := New(settings, c.Store, peer.NewControllerClient(nil, "test", watch.New(peer.Endpoint{})), zap.NewNop())
	t.Cleanup(b.Close)
	return b
}

func TestReplayedImagesAreNotActedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := metadatatest.New(), new(replicas)
		b := withoutController(t, c)
		b.Start(Registration{}, r)
		c.AddBroker(1)
		c.AddTopic("t", nil, []int32{1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if b.AwaitServing(ctx) == nil || r.applied.Load() != nil || b.Epoch() != kafka.NoBrokerEpoch || b.Ready() == nil {
			t.Fatal("the broker took an earlier life's registration for its own")
		}

		epoch := c.AddBroker(1, func(self *metadata.Broker) { self.Incarnation, self.Fenced = b.incarnation, true })
		synctest.Wait()
		if r.applied.Load() != c.Image() || b.Epoch() != epoch {
			t.Fatal("its own registration was not acted on")
		}
	})
}

func TestReadyNeedsToBeUnfencedAndInSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, r := metadatatest.New(), new(replicas)
		b := withoutController(t, c)
		b.Start(Registration{}, r)
		var ready []bool
		for _, step := range []func(){
			func() { c.AddBroker(1, func(self *metadata.Broker) { self.Incarnation = b.incarnation }) },
			func() { r.inSync.Store(true) },
			func() { c.Fence(1) },
			func() { c.Unfence(1) },
			func() { _ = b.HandOver(t.Context()) },
		} {
			step()
			ready = append(ready, b.Ready() == nil)
		}
		if want := []bool{false, true, false, true, false}; !slices.Equal(ready, want) {
			t.Errorf("ready = %v, want %v", ready, want)
		}
	})
}

func TestHandOverWithoutAQuorumEndsSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := metadatatest.New()
		b := withoutController(t, c)
		c.AddBroker(1, func(self *metadata.Broker) { self.Incarnation = b.incarnation })
		began := time.Now()
		if err := b.HandOver(t.Context()); err == nil || time.Since(began) != handOverPatience {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestAMalformedProbeIsAnError(t *testing.T) {
	b := withoutController(t, metadatatest.New())
	for _, probe := range []peer.Private{{}, {Body: []byte{0, 0, 0, 1, 0}}, {Body: []byte{127, 0, 0, 0}}, {Version: 1, Body: make([]byte, 4)}} {
		if _, err := b.Probe(t.Context(), &probe); err == nil {
			t.Errorf("%v was answered", probe)
		}
	}
}

func (*replicas) FitnessReports(*metadata.Image) []peer.FitnessReport { return nil }
func (*replicas) FitnessNews() <-chan struct{}                        { return nil }
