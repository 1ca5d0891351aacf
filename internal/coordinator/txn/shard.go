package txn

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

const (
	// maxOngoingBytes bounds an open transaction's record, and so its partitions.
	// It leaves room in a batch for the slightly longer record that ends it.
	maxOngoingBytes = 512 << 10
	// expiryBatchBytes is about the most that one batch of tombstones holds.
	expiryBatchBytes = 64 << 10
	// abortRetryPause follows an abort that could not be written.
	abortRetryPause = time.Second
)

// The keys of timers.
type (
	timeoutTimer string // a transactional id
	expiryTimer  struct{}
)

// shard is the coordinator.Machine of one partition.
type shard struct {
	settings     Settings
	logger       *zap.Logger
	transactions map[string]*transaction
	memory       allowance.Account
	expiredEarly time.Time

	// finishing has a channel for each transaction that is ending, which is closed
	// when it has ended or the shard is unloaded.
	finishing map[string]chan struct{}
	// finish starts sending a transaction's markers, and does not block.
	finish func(t transaction, epoch kafka.LeaderEpoch)
	// stop ends all that finish has started.
	stop context.CancelFunc
}

func (c *Coordinator) newShard(int32) *shard {
	ctx, stop := context.WithCancel(context.Background())
	sh := &shard{
		settings: c.settings, logger: c.logger, stop: stop,
		transactions: map[string]*transaction{}, finishing: map[string]chan struct{}{},
	}
	sh.finish = func(t transaction, epoch kafka.LeaderEpoch) {
		c.finishing.Go(func() { c.finish(ctx, sh, &t, epoch) })
	}
	return sh
}

// Replay implements coordinator.Machine.
func (sh *shard) Replay(_ kafka.Offset, r coordinator.Record) error {
	id, err := decodeKey(r.Key)
	if err != nil {
		return err
	}
	if r.Value == nil {
		sh.memory.Add(-sh.transactions[id].weight())
		delete(sh.transactions, id)
		return nil
	}
	t, err := decodeValue(id, r.Value)
	if err == nil {
		sh.memory.Add(t.weight() - sh.transactions[id].weight())
		sh.transactions[id] = t
	}
	return err
}

// Loaded implements coordinator.Machine.
func (sh *shard) Loaded(s *coordinator.Step) {
	sh.weighLoaded()
	for _, t := range sh.transactions {
		sh.follow(s, t)
	}
	sh.scheduleExpiry(s)
}

// Unloaded implements coordinator.Machine.
func (sh *shard) Unloaded() {
	sh.stop()
	sh.memory.Set(0)
	for _, finished := range sh.finishing {
		close(finished)
	}
}

// write makes next the state of its id.
func (sh *shard) write(s *coordinator.Step, next transaction) error {
	next.updatedMs = s.Now.UnixMilli()
	value := encodeValue(&next)
	if next.state == ongoing && len(value) > maxOngoingBytes {
		return kafka.Errorf(kerr.MessageTooLarge, "The transaction has too many partitions.")
	}
	if err := sh.checkRoomToGrow(&next); err != nil {
		return err
	}
	if err := s.Write(coordinator.Record{Key: encodeKey(next.id), Value: value}); err != nil {
		return err
	}
	sh.follow(s, sh.transactions[next.id])
	return nil
}

// follow starts what a state that was just written or loaded calls for.
func (sh *shard) follow(s *coordinator.Step, t *transaction) {
	switch {
	case t.state == ongoing:
		sh.scheduleAbort(s, t, time.UnixMilli(t.startedMs+int64(t.timeoutMs)))
	case t.isEnding():
		s.Cancel(timeoutTimer(t.id))
		sh.finishing[t.id] = make(chan struct{})
		sh.finish(*t, s.Epoch)
	case sh.finishing[t.id] != nil:
		close(sh.finishing[t.id])
		delete(sh.finishing, t.id)
	}
}

// fence aborts an open transaction behind its producer's back. The epoch is
// bumped under either protocol, so that the producer can write no more of it.
func (sh *shard) fence(s *coordinator.Step, t *transaction) error {
	return sh.write(s, t.prepared(false, secondProtocol))
}

func (sh *shard) scheduleAbort(s *coordinator.Step, t *transaction, at time.Time) {
	s.Schedule(timeoutTimer(t.id), at, func(s *coordinator.Step) {
		if sh.fence(s, t) != nil {
			sh.scheduleAbort(s, t, s.Now.Add(abortRetryPause))
			return
		}
		sh.logger.Info("aborting a transaction that timed out", zap.String("transactional_id", t.id), zap.Int32("timeout_ms", t.timeoutMs))
	})
}

func (sh *shard) scheduleExpiry(s *coordinator.Step) {
	s.Schedule(expiryTimer{}, s.Now.Add(sh.settings.ExpiryCheckInterval), func(s *coordinator.Step) {
		if err := sh.expire(s, sh.settings.IDExpiration); err != nil {
			sh.logger.Warn("cannot remove expired transactional ids until the next check", zap.Error(err))
		}
		sh.scheduleExpiry(s)
	})
}

// expire forgets the ids that have been between transactions for that long.
func (sh *shard) expire(s *coordinator.Step, idle time.Duration) error {
	var (
		cutoff     = s.Now.Add(-idle).UnixMilli()
		tombstones []coordinator.Record
		size       int
	)
	for id, t := range sh.transactions {
		if t.state == ongoing || t.isEnding() || t.updatedMs > cutoff {
			continue
		}
		key := encodeKey(id)
		tombstones = append(tombstones, coordinator.Record{Key: key})
		if size += len(key); size >= expiryBatchBytes {
			if err := s.Write(tombstones...); err != nil {
				return err
			}
			tombstones, size = nil, 0
		}
	}
	return s.Write(tombstones...)
}
