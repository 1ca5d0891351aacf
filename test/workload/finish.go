package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/history"
)

// Finish requires of a healed cluster that every kind of client makes progress
// and every replica gets in sync. Then it reads everything back into the
// history. It gives up when ctx ends, and stops the clients in any case.
func (w *Workload) Finish(ctx context.Context) error {
	defer w.Stop()
	w.operator.stop()
	if err := w.awaitProgress(ctx); err != nil {
		return err
	}
	// A write that is still on its way may land after the last records, where nobody must read it.
	w.Stop()

	last := history.Producer{Name: "last", Idempotent: true}
	s := &sender{Workload: w, producer: last, client: w.newClient(ctx, last.Name, producerOptions(last)...)}
	defer s.client.Close()
	settled := func(ctx context.Context) error { return checkSettled(ctx, s.client) }
	if err := retry(ctx, settled); err != nil {
		return err
	}
	if err := s.writeEnds(ctx); err != nil {
		return fmt.Errorf("writing the last records: %w", err)
	}
	// This one returns only when the transactions that were left open have ended.
	if err := w.readBack(ctx, true, func(t topic) bool { return !takesTransactions(t) || !w.mayHang(t.name) }); err != nil {
		return err
	}
	if err := w.readBack(ctx, false, anyTopic); err != nil {
		return err
	}
	if err := w.observeAll(ctx, s.client); err != nil {
		return err
	}
	return retry(ctx, settled) // Only replicas that are still in sync must hold the last records.
}

func (w *Workload) awaitProgress(ctx context.Context) error {
	for _, d := range w.duties {
		d.demand()
	}
	return retry(ctx, func(context.Context) (err error) {
		for _, d := range w.duties {
			err = errors.Join(err, d.check())
		}
		return err
	})
}

// checkSettled fails while a partition moves, or one of its replicas is out of sync.
func checkSettled(ctx context.Context, client *kgo.Client) error {
	admin := kadm.NewClient(client)
	metadata, err := admin.Metadata(ctx)
	if err != nil {
		return err
	}
	moving, err := admin.ListPartitionReassignments(ctx, metadata.Topics.TopicsSet())
	moving.Each(func(p kadm.ListPartitionReassignmentsResponse) {
		err = errors.Join(err, fmt.Errorf("%s-%d is still being reassigned", p.Topic, p.Partition))
	})
	metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
			err = errors.Join(err, fmt.Errorf("%s-%d has leader %d, and only %v of %v in sync", p.Topic, p.Partition, p.Leader, p.ISR, p.Replicas))
		}
	})
	return err
}

// endOf returns the record by which a reader knows that it has read all of p.
func endOf(p history.Partition) history.Record {
	return history.Record{ID: "the end of " + p.String(), Key: "end", Value: "end"}
}

func (s *sender) writeEnds(ctx context.Context) error {
	if err := retry(ctx, s.identify); err != nil {
		return err
	}
	partitions := s.partitions(anyTopic)
	results := make(chan error, len(partitions))
	for _, p := range partitions {
		s.sendRecord(ctx, nil, p, endOf(p), func(err error) { results <- err })
	}
	for range partitions {
		if err := receive(ctx, results); err != nil {
			return err
		}
	}
	return nil
}

// readBack reads the matching topics from start to end.
func (w *Workload) readBack(ctx context.Context, committed bool, matches func(topic) bool) error {
	client := w.newClient(ctx, "last", w.readerOptions(committed)...)
	defer client.Close()
	unfinished := map[history.Partition][]history.Record{}
	for _, p := range w.partitions(matches) {
		unfinished[p] = nil
	}
	for len(unfinished) > 0 {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return fmt.Errorf("a reader with read_committed=%t does not reach the end of %v: %w", committed, slices.Collect(maps.Keys(unfinished)), ctx.Err())
		}
		for _, r := range fetches.Records() {
			p, record := partitionOf(r), history.RecordOf(r)
			if _, wanted := unfinished[p]; !wanted {
				continue
			}
			if unfinished[p] = append(unfinished[p], record); record.ID == endOf(p).ID {
				w.History.ReadBack(p, committed, unfinished[p])
				delete(unfinished, p)
			}
		}
	}
	return nil
}
