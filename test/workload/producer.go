package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/wait"
	"highwater/test/history"
)

const (
	maxBurst = 3 // records for one partition
	// maxBacklog is how many unanswered records make a producer pass a partition by.
	maxBacklog = 12
	maxPadding = 200
	keyCount   = 12
)

// sender is one life of a producing client.
type sender struct {
	*Workload
	client   *kgo.Client
	producer history.Producer
	random   *rand.Rand
	sent     int
}

// send writes a new record. Only an idempotent producer deletes keys, so that
// the checker knows where each tombstone lies.
func (s *sender) send(ctx context.Context, in *history.Transaction, p history.Partition, done func(error)) {
	s.sent++
	r := history.Record{ID: fmt.Sprintf("%s/%d", s.producer.Name, s.sent)}
	r.Value = r.ID + strings.Repeat(".", s.random.IntN(maxPadding))
	if s.topic(p.Topic).Compacted {
		// Some keys are rare, so that their last word stands for a long time.
		r.Key = fmt.Sprintf("key%d", s.random.IntN(1+s.random.IntN(keyCount)))
		if s.producer.Idempotent && in == nil && s.random.IntN(3) == 0 {
			r.Value = ""
		}
	}
	s.sendRecord(ctx, in, p, r, done)
}

func (s *sender) sendRecord(ctx context.Context, in *history.Transaction, p history.Partition, r history.Record, done func(error)) {
	record := &kgo.Record{Topic: p.Topic, Partition: p.Index, Headers: []kgo.RecordHeader{{Key: history.IDHeader, Value: []byte(r.ID)}}}
	if r.Key != "" {
		record.Key = []byte(r.Key)
	}
	if r.Value != "" {
		record.Value = []byte(r.Value)
	}
	write := s.History.Send(s.producer, in, p, r)
	s.client.Produce(ctx, record, func(record *kgo.Record, err error) {
		if err == nil {
			write.Acknowledge(record.Offset)
		}
		done(err)
	})
}

// identify gets the producer id before any record is sent. franz-go would fetch
// it under a sync.Mutex, for which other goroutines wait while fake time stands still.
func (s *sender) identify(ctx context.Context) error {
	_, _, err := s.client.ProducerID(ctx)
	return err
}

func producerOptions(p history.Producer) []kgo.Opt {
	switch {
	case p.Idempotent:
		// Else it would resend under a new epoch, and make duplicates of its own.
		return []kgo.Opt{kgo.StopProducerOnDataLossDetected()}
	case p.LeaderAck:
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())}
	}
	return []kgo.Opt{kgo.DisableIdempotentWrite()}
}

// startProducer starts a producer that is replaced whenever a write fails for good.
func (w *Workload) startProducer(kind history.Producer) {
	duty := w.newDuty("the " + kind.Name + " producer")
	random := w.random(kind.Name)
	w.clients.run(func(ctx context.Context) {
		for life := 1; ctx.Err() == nil; life++ {
			s := &sender{Workload: w, producer: kind, random: random}
			s.producer.Name = fmt.Sprintf("%s.%d", kind.Name, life)
			s.client = w.newClient(ctx, kind.Name, producerOptions(kind)...)
			duty.fail(ctx, s.produce(ctx, duty))
			s.client.Close()
			wait.Sleep(ctx, retryDelay)
		}
	})
}

// produce never waits for an answer, so that one stalled partition stalls no other.
func (s *sender) produce(ctx context.Context, duty *duty) error {
	if err := s.identify(ctx); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	partitions := s.partitions(anyTopic)
	backlogs := make([]atomic.Int32, len(partitions))
	for s.rest(ctx, s.random, 1) {
		for i, p := range partitions {
			if s.random.IntN(3) == 0 || backlogs[i].Load() >= maxBacklog {
				continue
			}
			for range 1 + s.random.IntN(maxBurst) {
				backlogs[i].Add(1)
				succeed := duty.attempt()
				s.send(ctx, nil, p, func(err error) {
					if backlogs[i].Add(-1); err != nil {
						fail(fmt.Errorf("writing to %v: %w", p, err))
					} else {
						succeed()
					}
				})
			}
		}
	}
	return context.Cause(ctx)
}
