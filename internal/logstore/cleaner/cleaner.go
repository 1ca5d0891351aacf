// Package cleaner compacts logs: of each key's records only the last stays, at
// its offset. It chooses the logs and decides on the records; package logstore
// does the file work.
//
// A tombstone stays for delete.retention.ms after the pass that removed what it
// deletes, and for as long as any replica lacks it. So does a marker, after the
// pass that removed the last of its transaction's records. Aborted records go,
// and displace nothing. A log that cannot be cleaned is set aside for a while,
// and stops no other.
package cleaner

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/wait"
)

// Settings configure a Cleaner.
type Settings struct {
	Threads           int     // logs cleaned at once; with none, nothing is
	BufferBytes       int64   // for the key maps of all threads together
	LoadFactor        float64 // how full a key map's table may get
	Backoff           time.Duration
	MaxBytesPerSecond float64 // read and written, by all threads together; 0 for no limit
}

const (
	// maxBufferBytes is what one key map can address.
	maxBufferBytes = placeMask
	// minLoadFactor keeps a table from filling its buffer with free slots.
	minLoadFactor = 0.1
	// minBackoff keeps an idle cleaner from spinning.
	minBackoff = 10 * time.Millisecond
	// retryInterval is how long an uncleanable log is left alone.
	retryInterval = 10 * time.Minute
)

// Logs returns those of a node's logs whose disks answer.
type Logs func() map[kafka.TopicPartition]*logstore.Log

// Cleaner compacts a node's logs in the background, from Start until Close.
type Cleaner struct {
	settings Settings
	logs     Logs
	logger   *zap.Logger
	registry prometheus.Registerer
	throttle throttle
	stats    stats
	stop     context.CancelFunc
	workers  sync.WaitGroup

	choosing iolock.Mutex // guards the rest
	states   map[*logstore.Log]*state
	lastRoll time.Time
}

// state is what the cleaner remembers of a compactable log.
type state struct {
	name       kafka.TopicPartition
	log        *logstore.Log
	busy       bool
	backlog    logstore.Backlog
	tombstones tombstones
	failedAt   time.Time // zero unless it is uncleanable
}

// Start starts the cleaner's goroutines.
func Start(s Settings, logs Logs, logger *zap.Logger, registry prometheus.Registerer) *Cleaner {
	ctx, stop := context.WithCancel(context.Background())
	c := &Cleaner{
		settings: s, logs: logs, logger: logger, registry: registry, stop: stop,
		choosing: iolock.New(), states: map[*logstore.Log]*state{},
	}
	c.throttle.SetRate(s.MaxBytesPerSecond, 0)
	c.stats.lastRun = time.Now()
	registry.MustRegister(c.stats.collector())
	for range s.Threads {
		c.workers.Go(func() { c.work(ctx) })
	}
	return c
}

// Close abandons the passes in progress, and waits for the goroutines.
func (c *Cleaner) Close() {
	c.stop()
	c.workers.Wait()
	c.registry.Unregister(c.stats.collector())
}

func (c *Cleaner) work(ctx context.Context) {
	for ctx.Err() == nil {
		if s := c.choose(time.Now()); s == nil || !c.clean(ctx, s) {
			wait.Sleep(ctx, max(c.settings.Backoff, minBackoff))
		}
	}
}

// choose claims the dirtiest of the logs that are due, or returns nil.
func (c *Cleaner) choose(now time.Time) (chosen *state) {
	c.choosing.Lock()
	defer c.choosing.Unlock()
	offered := c.logs()
	c.trackLogs(offered, now)
	// Records with old timestamps are overdue on arrival, so rolls need a pace.
	mayRoll := now.Sub(c.lastRoll) >= c.settings.Backoff
	if mayRoll {
		c.lastRoll = now
	}
	for _, s := range c.states {
		if s.log.Damage() != nil {
			s.failedAt = now // The log has said why.
		}
		// Measuring a log that is withheld would hold every thread up on its disk.
		if s.busy || offered[s.name] != s.log || !s.failedAt.IsZero() && now.Sub(s.failedAt) < retryInterval {
			continue
		}
		switch err := s.measure(now, mayRoll); {
		case err != nil:
			c.noteFailure(s, err)
		case !s.isDue(now):
			s.failedAt = time.Time{}
		case chosen == nil || s.dirtyRatio() > chosen.dirtyRatio():
			chosen = s
		}
	}
	if chosen != nil {
		chosen.busy = true
	}
	c.stats.noteSurvey(c.states, now)
	return chosen
}

// trackLogs brings states up to date with the logs that are compactable.
func (c *Cleaner) trackLogs(offered map[kafka.TopicPartition]*logstore.Log, now time.Time) {
	maps.DeleteFunc(c.states, func(log *logstore.Log, s *state) bool { return !s.busy && !log.Compactable() })
	for name, log := range offered {
		if c.states[log] == nil && log.Compactable() {
			// Passes before a restart may have left tombstones, with no later horizon than this.
			left := tombstones{log.Cleaned(), now.UnixMilli() + log.Config().DeleteRetention.Milliseconds()}
			c.states[log] = &state{name: name, log: log, tombstones: left}
		}
	}
}

func (s *state) measure(now time.Time, mayRoll bool) (err error) {
	if mayRoll {
		if err := s.log.RollIfOverdue(now); err != nil {
			return err
		}
	}
	s.backlog, err = s.log.Backlog(now)
	return err
}

func (s *state) dirtyRatio() float64 {
	return float64(s.backlog.DirtyBytes) / float64(max(s.backlog.CleanBytes+s.backlog.DirtyBytes, 1))
}

func (s *state) isDue(now time.Time) bool {
	return s.dirtyRatio() > s.log.Config().MinCleanableRatio || s.backlog.Overdue > 0 ||
		s.tombstones.expired(now.UnixMilli(), s.log.FullyReplicated())
}

// clean runs a pass over a claimed log, and reports whether to look for the
// next at once.
func (c *Cleaner) clean(ctx context.Context, s *state) bool {
	began, p := time.Now(), pass{settings: c.settings, throttle: &c.throttle}
	err := p.run(ctx, s.log, began)

	c.choosing.Lock()
	defer c.choosing.Unlock()
	s.busy = false
	if err != nil {
		return ctx.Err() == nil && c.noteFailure(s, err)
	}
	s.tombstones, s.failedAt = p.waiting, time.Time{}
	c.stats.notePass(&p, time.Since(began))
	c.logger.Info("compacted a log", zap.Stringer("partition", s.name), zap.Int64("up_to", int64(p.cleaned)),
		zap.Int64("bytes_before", p.read), zap.Int64("bytes_after", p.written), zap.Duration("took", time.Since(began)))
	return true
}

// noteFailure reports whether err makes the log uncleanable.
func (c *Cleaner) noteFailure(s *state, err error) bool {
	if errors.Is(err, logstore.ErrInterrupted) || errors.Is(err, logstore.ErrClosed) {
		return false
	}
	s.failedAt = time.Now()
	c.logger.Error("cannot compact a log; setting it aside", zap.Stringer("partition", s.name),
		zap.Duration("retry_in", retryInterval), zap.Error(err))
	return true
}
