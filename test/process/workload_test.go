package process

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

const (
	writeInterval = 2 * time.Millisecond
	// maxUnacknowledged bounds each partition's backlog while it has no leader.
	maxUnacknowledged = 500
)

// workload is an idempotent producer that writes numbered records to every
// partition without pause, and remembers what was acknowledged.
type workload struct {
	topic    string
	producer *kgo.Client
	stop     func()

	mu      sync.Mutex
	sent    []int     // by partition
	offsets [][]int64 // by partition, then by record number
	failure error     // the first
}

func startWorkload(t *testing.T, c *proc.Cluster, topic string, partitions int) *workload {
	w := &workload{
		topic: topic,
		producer: connect(t, c, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0),
			kgo.UnknownTopicRetries(-1), kgo.StopProducerOnDataLossDetected()),
		sent:    make([]int, partitions),
		offsets: make([][]int64, partitions),
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
	t.Cleanup(w.stop)
	return w
}

func (w *workload) run(ctx context.Context) {
	pace := time.NewTicker(writeInterval)
	defer pace.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-pace.C:
			for _, record := range w.nextRecords() {
				w.producer.Produce(context.WithoutCancel(ctx), record, w.acknowledge)
			}
		}
	}
}

func (w *workload) nextRecords() (records []*kgo.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for partition, number := range w.sent {
		if number-len(w.offsets[partition]) < maxUnacknowledged {
			records = append(records, &kgo.Record{Topic: w.topic, Partition: int32(partition), Value: []byte(valueOf(partition, number))})
			w.sent[partition]++
		}
	}
	return records
}

func valueOf(partition, number int) string {
	return fmt.Sprintf("record %d of partition %d", number, partition)
}

// acknowledge is called in the order of each partition's records.
func (w *workload) acknowledge(record *kgo.Record, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.offsets[record.Partition] = append(w.offsets[record.Partition], record.Offset)
	} else if w.failure == nil {
		w.failure = fmt.Errorf("producing %s: %w", record.Value, err)
	}
}

// awaitProgress waits until every partition acknowledges a record that is sent
// after this call.
func (w *workload) awaitProgress(t *testing.T) {
	t.Helper()
	w.mu.Lock()
	sentBefore := slices.Clone(w.sent)
	w.mu.Unlock()
	var failure error
	must(t, proc.Await(func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		failure = w.failure
		for partition, offsets := range w.offsets {
			if failure == nil && len(offsets) <= sentBefore[partition] {
				return fmt.Errorf("partition %d takes no writes", partition)
			}
		}
		return nil
	}))
	must(t, failure)
}

// finishAndVerify stops writing, and checks that each partition holds exactly
// the acknowledged records: once, in order, at their offsets.
func (w *workload) finishAndVerify(t *testing.T, c *proc.Cluster) {
	t.Helper()
	w.stop()
	must(t, w.producer.Flush(patiently(t)))
	w.mu.Lock()
	defer w.mu.Unlock()
	must(t, w.failure)

	for partition, offsets := range w.offsets {
		records := readAll(t, c, w.topic, int32(partition))
		for number, record := range records[:min(len(records), len(offsets))] {
			if want := valueOf(partition, number); string(record.Value) != want || record.Offset != offsets[number] {
				t.Fatalf("%q was acknowledged at offset %d, but in its place is %q at offset %d",
					want, offsets[number], record.Value, record.Offset)
			}
		}
		if len(records) != len(offsets) {
			t.Fatalf("partition %d acknowledged %d records, and holds %d", partition, len(offsets), len(records))
		}
	}
}
