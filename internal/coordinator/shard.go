package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
	"highwater/internal/wait"
	"highwater/internal/watch"
)

const (
	// loadPatience spares clients a back-off when a load is about to finish.
	loadPatience = 100 * time.Millisecond
	maxLoadPause = 10 * time.Second
	// longestSleep stands in for a timer when the machine has none.
	longestSleep = time.Hour
)

// shard is one partition, for one leader epoch.
type shard[M Machine] struct {
	runtime *Runtime[M]
	name    kafka.TopicPartition
	epoch   kafka.LeaderEpoch
	logger  *zap.Logger
	ctx     context.Context
	stop    context.CancelFunc

	// refusal is why requests are not served, or nil.
	refusal *watch.Value[error]
	wake    wait.Signal // a timer was set that comes before wakeAt

	turn    iolock.Mutex // one step at a time; guards what follows
	log     *replicamanager.Leadership
	machine M
	driver  *Driver      // nil unless loaded
	end     kafka.Offset // of all that the machine has replayed
	wakeAt  time.Time
}

func newShard[M Machine](r *Runtime[M], name kafka.TopicPartition, epoch kafka.LeaderEpoch) *shard[M] {
	s := &shard[M]{
		runtime: r, name: name, epoch: epoch,
		logger:  r.logger.With(zap.Stringer("partition", name), zap.Int32("leader_epoch", int32(epoch))),
		refusal: watch.New[error](kerr.CoordinatorLoadInProgress),
		wake:    wait.NewSignal(),
		turn:    iolock.New(),
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

func (s *shard[M]) run() {
	defer s.refusal.Store(kerr.NotCoordinator)
	for backoff := (peer.Backoff{Max: maxLoadPause}); ; {
		image, err := s.load()
		if err == nil {
			s.refusal.Store(nil)
			err = s.serve(image)
			s.unload()
		}
		if s.ctx.Err() != nil {
			return
		}
		if err = translate(err); !errors.Is(err, kerr.NotCoordinator) {
			s.logger.Error("cannot serve a coordinator's partition; loading it again", zap.Error(err))
		}
		s.refusal.Store(kerr.CoordinatorNotAvailable)
		if backoff.Wait(s.ctx) != nil {
			return
		}
	}
}

// load replays the log to its end: a new leader's high watermark may be stale,
// and whatever it holds will commit unless its epoch ends.
func (s *shard[M]) load() (*metadata.Image, error) {
	began := time.Now()
	log, err := s.runtime.replicas.Leadership(s.name, s.epoch)
	if err != nil {
		return nil, err
	}
	machine := s.runtime.newMachine(s.name.Partition)
	end, err := log.Scan(s.ctx, func(batch record.Batch) error { return ReplayBatch(machine, batch) })
	if err != nil {
		return nil, err
	}
	if end > 0 {
		s.logger.Info("loaded a coordinator's partition", zap.Int64("end", int64(end)), zap.Duration("took", time.Since(began)))
	}

	s.turn.Lock()
	defer s.turn.Unlock()
	s.log, s.machine, s.driver, s.end = log, machine, NewDriver(machine, s.append), end
	s.driver.Epoch = s.epoch
	step := s.step()
	machine.Loaded(step)
	return step.Image, nil
}

func (s *shard[M]) unload() {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.machine.Unloaded()
	s.machine, s.driver = *new(M), nil
}

func (s *shard[M]) step() *Step { return s.driver.Step(time.Now(), s.runtime.replicas.Images.Load()) }

// serve runs timers and passes images on, until the epoch ends or the machine breaks.
func (s *shard[M]) serve(seen *metadata.Image) error {
	timer := time.NewTimer(longestSleep)
	defer timer.Stop()
	for s.ctx.Err() == nil {
		image, imageChanged := s.runtime.replicas.Images.Watch()
		wakeAt, err := s.tick(seen, image)
		if err != nil {
			return err
		}
		seen = image
		timer.Reset(time.Until(wakeAt))
		select {
		case <-timer.C:
		case <-s.wake:
		case <-imageChanged:
		case <-s.ctx.Done():
		}
	}
	return nil
}

// tick runs at most one timer, so that requests get their turns between timers.
func (s *shard[M]) tick(previous, image *metadata.Image) (wakeAt time.Time, err error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if watcher, ok := any(s.machine).(ImageWatcher); ok && image.Revision != previous.Revision {
		watcher.ImageChanged(s.driver.Step(time.Now(), image), previous)
	}
	s.driver.FireTimer(time.Now(), s.runtime.replicas.Images.Load())
	var ok bool
	if s.wakeAt, ok = s.driver.NextTimer(); !ok {
		s.wakeAt = time.Now().Add(longestSleep)
	}
	return s.wakeAt, s.driver.Broken()
}

func (s *shard[M]) do(ctx context.Context, command func(M, *Step) error) error {
	if err := s.admit(ctx); err != nil {
		return err
	}
	if s.turn.LockContext(ctx) != nil {
		return kerr.CoordinatorNotAvailable
	}
	if s.driver == nil || s.ctx.Err() != nil || s.driver.Broken() != nil {
		s.turn.Unlock()
		return kerr.NotCoordinator
	}
	verdict := command(s.machine, s.step())
	log, end := s.log, s.end
	if next, ok := s.driver.NextTimer(); ok && next.Before(s.wakeAt) || s.driver.Broken() != nil {
		s.wake.Raise()
	}
	s.turn.Unlock()

	if err := log.AwaitCommit(ctx, end, s.runtime.settings.CommitTimeout); err != nil {
		return translate(err)
	}
	return verdict
}

func (s *shard[M]) admit(ctx context.Context) error {
	isLoading := func(refusal error) bool { return errors.Is(refusal, kerr.CoordinatorLoadInProgress) }
	refusal := s.refusal.Load()
	if isLoading(refusal) {
		ctx, cancel := context.WithTimeout(ctx, loadPatience)
		defer cancel()
		refusal, _ = s.refusal.Await(ctx, func(refusal error) bool { return !isLoading(refusal) })
	}
	return refusal
}

// append is the machine's Journal.
func (s *shard[M]) append(now time.Time, records []Record) (kafka.Offset, error) {
	appended, err := s.log.Append(s.batch(now, nil, records))
	if err != nil {
		return kafka.NoOffset, translate(err)
	}
	s.end = appended.Last + 1
	return appended.First, nil
}

// batch builds a batch, which is transactional if it has a producer.
func (s *shard[M]) batch(now time.Time, producer *record.Producer, records []Record) record.Batch {
	builder := record.Builder{Codec: s.runtime.settings.Codec, Producer: producer, Transactional: producer != nil}
	for _, r := range records {
		builder.Append(now.UnixMilli(), r.Key, r.Value)
	}
	return builder.Build()
}

// translate gives a partition's error the code that a coordinator's clients act on.
func translate(err error) error {
	switch kafka.ErrorCode(err) {
	case kerr.MessageTooLarge.Code, kerr.RecordListTooLarge.Code:
		return kafka.Errorf(kerr.MessageTooLarge, "%s", err)
	case kerr.NotLeaderForPartition.Code, kerr.FencedLeaderEpoch.Code, kerr.UnknownTopicOrPartition.Code, kerr.KafkaStorageError.Code:
		return kafka.Errorf(kerr.NotCoordinator, "%s", err)
	}
	return kafka.Errorf(kerr.CoordinatorNotAvailable, "%s", err)
}
