package fetcher

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/internal/bufpool"
	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/quota"
	"highwater/internal/wait"
)

// FinishMove is called when a future replica has caught up. After an error the
// move goes on, and it is called again.
type FinishMove func(context.Context, *partition.Move) error

// Mover feeds future replicas from their current ones, with the loop that
// followers use. Only one goroutine at a time may call it.
type Mover struct {
	disks   *localDisks
	logger  *zap.Logger
	fetcher *replicaFetcher // nil while nothing moves
	running sync.WaitGroup
}

// NewMover returns a Mover whose copying is charged to throttle.
func NewMover(throttle *quota.Bucket, finish FinishMove, logger *zap.Logger) *Mover {
	return &Mover{disks: &localDisks{throttle: throttle, finish: finish}, logger: logger.With(zap.String("fetcher", "moves"))}
}

// Begin starts copying.
func (m *Mover) Begin(move *partition.Move) {
	if m.fetcher == nil {
		ctx, stop := context.WithCancel(context.Background())
		f := newReplicaFetcher(m.disks, Settings{MaxWait: time.Second, Backoff: time.Second}, m.logger, stop)
		m.fetcher = f
		m.running.Go(func() { f.run(ctx) })
	}
	m.disks.moves.Store(move.Future, move)
	m.fetcher.assign(move.Future, partition.FutureEpoch)
	m.fetcher.refresh()
}

// End stops copying, without waiting. FinishMove may call it.
func (m *Mover) End(move *partition.Move) {
	m.disks.moves.Delete(move.Future)
	m.fetcher.unassign(move.Future)
	if !m.fetcher.refresh() {
		m.fetcher.stop()
		m.fetcher = nil
	}
}

// Close stops all copying and waits for it.
func (m *Mover) Close() {
	if m.fetcher != nil {
		m.fetcher.stop()
	}
	m.running.Wait()
}

// localDisks is the source that answers a future replica from its current one.
type localDisks struct {
	throttle *quota.Bucket
	finish   FinishMove
	moves    sync.Map // by future replica
}

func (d *localDisks) endpoint() peer.Endpoint { return peer.Endpoint{} }
func (d *localDisks) askAnew()                {}
func (d *localDisks) close()                  {}

// pace leaves the throttle to fetch, which holds back no other kind of traffic.
func (d *localDisks) pace([]*followed, time.Time) {}

// saveStarts has nothing to do, since a future log's start is promised to nobody.
func (d *localDisks) saveStarts() error { return nil }

func (d *localDisks) moveOf(state *followed) (*partition.Move, bool) {
	move, ok := d.moves.Load(state.partition)
	if !ok {
		return nil, false
	}
	return move.(*partition.Move), true
}

func (d *localDisks) fetch(ctx context.Context, _ peer.Endpoint, partitions *roster, _ time.Duration, use func(*followed, answer)) error {
	for _, state := range partitions.all {
		if move, ok := d.moveOf(state); ok && !state.isSetAside() && d.awaitThrottle(ctx) {
			d.copyOnce(ctx, move, state, use)
		}
	}
	return nil
}

// awaitThrottle looks again each second, in case the rate was raised.
func (d *localDisks) awaitThrottle(ctx context.Context) bool {
	for delay := d.throttle.Delay(time.Now()); delay > 0 && ctx.Err() == nil; delay = d.throttle.Delay(time.Now()) {
		wait.Sleep(ctx, min(delay, time.Second))
	}
	return ctx.Err() == nil
}

func (d *localDisks) copyOnce(ctx context.Context, move *partition.Move, state *followed, use func(*followed, answer)) {
	goal := move.Current.Log().Bounds().End.Offset
	buffer := bufpool.Get(partition.MoveChunk)
	defer buffer.Release()
	var reply answer
	reply.Fetched, reply.diverging, reply.err = move.Fetch(state.cursor, d.throttle.Portion(partition.MoveChunk), &buffer.B)
	use(state, reply)
	end := move.Future.Log().Bounds().End.Offset
	if reply.err != nil || reply.diverging != kafka.NoEpochEnd || state.isSetAside() {
		return
	}
	d.throttle.Charge(time.Now(), float64(state.stored))
	if end < goal && state.stored > 0 {
		return
	}
	if err := d.finish(ctx, move); err != nil && ctx.Err() == nil {
		use(state, answer{err: err})
	}
}

func (d *localDisks) span(_ context.Context, _ peer.Endpoint, state *followed) (start, end kafka.Offset, err error) {
	move, ok := d.moveOf(state)
	if !ok {
		return 0, 0, errors.New("the move has ended")
	}
	bounds := move.Current.Log().Bounds()
	return bounds.Start, bounds.End.Offset, nil
}
