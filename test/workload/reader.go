package workload

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/wait"
	"highwater/test/history"
)

func (w *Workload) readerOptions(committed bool) []kgo.Opt {
	options := []kgo.Opt{kgo.ConsumeTopics(w.topicNames()...), kgo.KeepControlRecords()}
	if committed {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	return options
}

func partitionOf(r *kgo.Record) history.Partition {
	return history.Partition{Topic: r.Topic, Index: r.Partition}
}

// startReader follows every partition's end, so that a record is noticed if it
// is shown and then taken back.
func (w *Workload) startReader(reader *history.Reader) {
	duty := w.newDuty(reader.Name)
	if reader.Committed {
		duty.waived = func() bool { return w.mayHang(w.topicNames()...) }
	}
	w.clients.run(func(ctx context.Context) {
		client := w.newClient(ctx, "reader", w.readerOptions(reader.Committed)...)
		defer client.Close()
		for ctx.Err() == nil {
			succeed := duty.attempt()
			if len(w.poll(ctx, client, reader, duty)) > 0 {
				succeed()
			}
		}
	})
}

// poll waits for records, and notes them in the history.
func (w *Workload) poll(ctx context.Context, client *kgo.Client, reader *history.Reader, duty *duty) []*kgo.Record {
	fetches := client.PollFetches(ctx)
	records := fetches.Records()
	for _, r := range records {
		w.History.Read(reader, partitionOf(r), history.RecordOf(r))
	}
	if err := fetches.Err(); err != nil {
		duty.fail(ctx, err)
		wait.Sleep(ctx, retryDelay)
	}
	return records
}
