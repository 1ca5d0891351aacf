package txn

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/record"
)

const maxFinishPause = 5 * time.Second

// finish takes t from its Prepare record to its Complete record. It gives up
// only when ctx ends, as home is unloaded; the next coordinator starts again.
func (c *Coordinator) finish(ctx context.Context, home *shard, t *transaction, epoch kafka.LeaderEpoch) {
	atHome := func(command func(*coordinator.Step) error) error {
		return c.shards.Do(ctx, t.id, func(sh *shard, s *coordinator.Step) error {
			if sh != home { // The Prepare record may have gone with the old leader epoch.
				return kerr.NotCoordinator
			}
			return command(s)
		})
	}
	awaitCommit := func() error { return atHome(func(*coordinator.Step) error { return nil }) }
	sendMarkers := func() error { return c.sendMarkers(ctx, t, epoch) }
	findID := func() error { // A fence could not wait for one.
		if !t.lacksID() {
			return nil
		}
		id, err := c.ids.Next(ctx)
		if err == nil {
			t.nextID = id
		}
		return err
	}
	complete := func() (err error) {
		// Only the write must succeed. Written twice, it could undo the next transaction.
		written := false
		err = atHome(func(s *coordinator.Step) error {
			err := home.write(s, t.completed())
			written = err == nil
			return err
		})
		if written {
			return nil
		}
		return err
	}
	for _, stage := range []func() error{awaitCommit, sendMarkers, findID, complete} {
		for backoff := (peer.Backoff{Max: maxFinishPause}); stage() != nil; {
			if backoff.Wait(ctx) != nil {
				return
			}
		}
	}
}

func (c *Coordinator) sendMarkers(ctx context.Context, t *transaction, epoch kafka.LeaderEpoch) error {
	if len(t.partitions) == 0 {
		return nil
	}
	marker := record.Marker{ProducerID: t.producer.id, ProducerEpoch: t.producer.epoch, CoordinatorEpoch: int32(epoch), Commit: t.commits()}
	err := c.markers.Send(ctx, marker, t.bumped(), t.partitions)
	if err != nil && ctx.Err() == nil {
		c.logger.Warn("a transaction's marker was refused", zap.String("transactional_id", t.id), zap.Error(err))
	}
	if !errors.Is(err, kerr.InvalidProducerEpoch) {
		return err
	}
	// A partition that knows a later epoch has nothing of this transaction open,
	// but the others still need their markers.
	for i := range t.partitions {
		if err := c.markers.Send(ctx, marker, t.bumped(), t.partitions[i:i+1]); err != nil && !errors.Is(err, kerr.InvalidProducerEpoch) {
			return err
		}
	}
	return nil
}
