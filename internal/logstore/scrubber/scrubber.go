// Package scrubber reads a node's logs in the background, so that damage is
// found while other replicas can still make up for it. It chooses the segments
// and sets the pace; package logstore does the checking.
//
// A segment is checked after each start, once it is sealed, and then weekly.
// Nothing is stored about that. Small logs come first and the rest in random
// order, so a node that restarts often still gets round to all of it.
package scrubber

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/wait"
)

const (
	// startDelay leaves the disks to a node that is catching up.
	startDelay = 10 * time.Second
	// roundInterval is the least time between two looks at what is due, and
	// maxRound about the most.
	roundInterval = 30 * time.Second
	maxRound      = 2 * time.Minute
	// smallLogsTime is the part of a round for which the smallest logs come first.
	smallLogsTime = 30 * time.Second
	// recheckInterval is how long a check holds good.
	recheckInterval = 7 * 24 * time.Hour
	// minReadBytes is what a smaller read counts as, since it costs a seek too.
	minReadBytes = 32 << 10
)

// Logs returns a node's logs.
type Logs func() map[kafka.TopicPartition]*logstore.Log

// Scrubber checks a node's logs, from Start until Close.
type Scrubber struct {
	bytesPerSecond int64
	logs           Logs
	logger         *zap.Logger
	registry       prometheus.Registerer
	stop           context.CancelFunc
	worker         sync.WaitGroup

	readBytes, segments, pendingBytes atomic.Int64 // for the metrics
}

// Start starts the scrubber's goroutine. At a rate of zero there is none, and
// only the metrics of damage that is found in other ways.
func Start(bytesPerSecond int64, logs Logs, logger *zap.Logger, registry prometheus.Registerer) *Scrubber {
	ctx, stop := context.WithCancel(context.Background())
	s := &Scrubber{bytesPerSecond: bytesPerSecond, logs: logs, logger: logger, registry: registry, stop: stop}
	registry.MustRegister(s.collector())
	if bytesPerSecond > 0 {
		s.worker.Go(func() { s.work(ctx) })
	}
	return s
}

// Close abandons the check in progress, and waits for the goroutine.
func (s *Scrubber) Close() {
	s.stop()
	s.worker.Wait()
	s.registry.Unregister(s.collector())
}

func (s *Scrubber) work(ctx context.Context) {
	for next := time.Now().Add(startDelay); wait.Sleep(ctx, time.Until(next)); {
		next = time.Now().Add(roundInterval)
		s.round(ctx)
	}
}

func (s *Scrubber) round(ctx context.Context) {
	began := time.Now()
	due := s.plan(began)
	s.pendingBytes.Store(bytesOf(due))
	for _, segment := range due {
		if ctx.Err() != nil || time.Since(began) >= maxRound {
			return
		}
		switch err := segment.Check(func(bytes int) error { return s.pace(ctx, bytes) }); {
		case err == nil:
			s.segments.Add(1)
			s.pendingBytes.Add(-segment.Bytes)
		case ctx.Err() == nil && !errors.Is(err, logstore.ErrClosed):
			// A log that has failed is not due again, and what else can go wrong
			// would do so for the next segment too.
			s.logger.Warn("cannot check a segment for damage", zap.Error(err))
			return
		}
	}
}

// plan returns the segments that are due, in the order in which to check them.
func (s *Scrubber) plan(now time.Time) (due []logstore.Unchecked) {
	var byLog [][]logstore.Unchecked
	for _, log := range s.logs() {
		if segments := log.Unchecked(now.Add(-recheckInterval)); len(segments) > 0 {
			byLog = append(byLog, segments)
		}
	}
	slices.SortFunc(byLog, func(a, b []logstore.Unchecked) int { return cmp.Compare(bytesOf(a), bytesOf(b)) })
	small, spent := 0, time.Duration(0)
	for _, segments := range byLog {
		due = append(due, segments...)
		if spent <= smallLogsTime {
			spent += s.timeFor(max(bytesOf(segments), int64(len(segments))*minReadBytes))
		}
		if spent <= smallLogsTime {
			small = len(due)
		}
	}
	rest := due[small:]
	rand.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return due
}

func bytesOf(segments []logstore.Unchecked) (total int64) {
	for _, s := range segments {
		total += s.Bytes
	}
	return total
}

func (s *Scrubber) timeFor(bytes int64) time.Duration {
	seconds := float64(bytes) / float64(s.bytesPerSecond)
	return time.Duration(min(seconds, recheckInterval.Seconds()) * float64(time.Second))
}

// pace waits for as long as a read is worth. The read's own time comes on top,
// so a busy disk is asked for less.
func (s *Scrubber) pace(ctx context.Context, bytes int) error {
	if !wait.Sleep(ctx, s.timeFor(int64(max(bytes, minReadBytes)))) {
		return ctx.Err()
	}
	s.readBytes.Add(int64(bytes))
	return nil
}
