package fetcher

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/wait"
)

// replicaFetcher is the loop that asks one source and stores its answers.
type replicaFetcher struct {
	source   source
	settings Settings
	logger   *zap.Logger
	stop     context.CancelFunc

	// The loop's own.
	partitions roster
	startsRose bool
	syncs      sync.WaitGroup

	mu        sync.Mutex
	assigned  map[*partition.Partition]kafka.LeaderEpoch
	changed   bool // assigned differs from partitions
	grew      bool // and has something that the current round lacks
	endpoint  peer.Endpoint
	interrupt context.CancelFunc // ends the current round
	began     time.Time          // the current round
}

func newReplicaFetcher(from source, settings Settings, logger *zap.Logger, stop context.CancelFunc) *replicaFetcher {
	return &replicaFetcher{
		source:    from,
		settings:  settings,
		logger:    logger,
		stop:      stop,
		assigned:  map[*partition.Partition]kafka.LeaderEpoch{},
		interrupt: func() {},
	}
}

func (f *replicaFetcher) assign(p *partition.Partition, epoch kafka.LeaderEpoch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.assigned[p], f.changed, f.grew = epoch, true, true
}

func (f *replicaFetcher) unassign(p *partition.Partition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.assigned, p)
	f.changed = true
}

// refresh cuts short a round that is out of date, since writes to a partition
// wait until it is fetched. It reports whether any partition is left.
func (f *replicaFetcher) refresh() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A fetch that is overdue may be stuck on the disk of a partition that has left.
	overdue := f.changed && time.Since(f.began) > 2*f.settings.MaxWait+time.Second
	if f.grew || overdue || f.endpoint != f.source.endpoint() {
		f.interrupt()
	}
	return len(f.assigned) > 0
}

func (f *replicaFetcher) run(ctx context.Context) {
	defer f.syncs.Wait()
	defer f.source.close()
	backoff := peer.Backoff{Max: f.settings.Backoff}
	failing := false
	for ctx.Err() == nil {
		round, endRound := context.WithCancel(ctx)
		err := f.fetchOnce(round, f.beginRound(endRound))
		switch {
		case err == nil:
			backoff.Reset()
			failing = false
		case round.Err() == nil:
			if !failing {
				f.logger.Warn("cannot fetch from the leader; retrying", zap.Error(err))
			}
			failing = true
			_ = backoff.Wait(round) // An interruption is a reason to try at once.
		}
		endRound()
	}
}

// beginRound takes up the latest assignment and address.
func (f *replicaFetcher) beginRound(interrupt context.CancelFunc) peer.Endpoint {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.interrupt, f.endpoint, f.began = interrupt, f.source.endpoint(), time.Now()
	if !f.changed {
		return f.endpoint
	}
	previous := f.partitions.all
	f.partitions = roster{all: make(map[kafka.PartitionID]*followed, len(f.assigned))}
	for p, epoch := range f.assigned {
		id := p.ID()
		state := previous[id]
		if state == nil || state.partition != p || state.cursor.LeaderEpoch != epoch {
			state = &followed{
				id:        id,
				partition: p,
				cursor:    partition.Cursor{LeaderEpoch: epoch},
				moved:     true,
				backoff:   peer.Backoff{Max: f.settings.Backoff},
			}
			if p.Rebuild() != nil {
				f.source.askAnew() // Only an answer can show that it is whole.
			}
		}
		f.partitions.all[id] = state
	}
	f.changed, f.grew = false, false
	return f.endpoint
}

func (f *replicaFetcher) fetchOnce(ctx context.Context, to peer.Endpoint) error {
	ready, patience := f.prepare()
	// The leader takes the starts that we name as proof that a deletion is done.
	if f.startsRose {
		if err := f.source.saveStarts(); err != nil {
			f.logger.Warn("cannot checkpoint log starts", zap.Error(err))
		}
		f.startsRose = false
	}
	if ready == 0 {
		wait.Sleep(ctx, patience)
		return nil
	}
	err := f.source.fetch(ctx, to, &f.partitions, patience, func(state *followed, reply answer) {
		f.partitions.activate(state)
		if err := f.store(ctx, to, state, reply); err != nil {
			f.setAside(state, err)
			return
		}
		state.backoff.Reset()
		state.lastError = ""
	})
	if err == nil {
		f.partitions.dropSettled()
	}
	return err
}

// prepare brings cursors up to date. It returns how many partitions can be
// fetched, and how long the fetch may wait without delaying a retry.
func (f *replicaFetcher) prepare() (ready int, patience time.Duration) {
	patience = f.settings.MaxWait
	nextRetry := max(f.settings.Backoff, time.Millisecond)
	now := time.Now()
	f.partitions.reviewIfDue(now)
	f.updateCursors(now)
	now = time.Now()
	f.source.pace(f.partitions.active, now)
	ready = len(f.partitions.all)
	for _, state := range f.partitions.active {
		if state.isSetAside() {
			nextRetry = min(nextRetry, max(state.retryAt.Sub(now), 0))
			patience = min(patience, nextRetry)
			ready--
		}
	}
	if ready == 0 {
		return 0, nextRetry
	}
	return ready, patience
}
