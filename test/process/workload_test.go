package process

import (
	"cmp"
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

// ledger is the topic that a story's workload writes.
const ledger = "ledger"

var (
	allThree  = []int32{1, 2, 3}
	twoInSync = map[string]string{"min.insync.replicas": "2"}
)

// workload is an idempotent producer that writes numbered records to every
// partition without pause, and remembers what was acknowledged. A consumer
// beside it must get each record once, in order.
type workload struct {
	topic    string
	producer *kgo.Client
	consumer *kgo.Client
	stop     func() // stops the writing

	mu      sync.Mutex
	sent    []int     // by partition
	offsets [][]int64 // by partition, then by record number
	read    []int     // by partition
	failure error     // the first
}

func startWorkload(t *testing.T, c *proc.Cluster, topic string, partitions int) *workload {
	w := &workload{
		topic: topic,
		producer: connect(t, c, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0),
			kgo.UnknownTopicRetries(-1), kgo.StopProducerOnDataLossDetected()),
		consumer: connect(t, c, kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart())),
		read:     make([]int, partitions),
		sent:     make([]int, partitions),
		offsets:  make([][]int64, partitions),
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running, reading sync.WaitGroup
	reading.Go(func() { w.consume(t.Context()) })
	t.Cleanup(reading.Wait)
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
	} else {
		w.failure = cmp.Or(w.failure, fmt.Errorf("producing %s: %w", record.Value, err))
	}
}

func (w *workload) consume(ctx context.Context) {
	for ctx.Err() == nil {
		fetches := w.consumer.PollFetches(ctx)
		w.mu.Lock()
		if err := fetches.Err(); err != nil {
			w.failure = cmp.Or(w.failure, fmt.Errorf("consuming: %w", err))
		}
		for record := range fetches.RecordsAll() {
			if want := valueOf(int(record.Partition), w.read[record.Partition]); string(record.Value) != want {
				w.failure = cmp.Or(w.failure, fmt.Errorf("the consumer got %q, want %q", record.Value, want))
			}
			w.read[record.Partition]++
		}
		w.mu.Unlock()
	}
}

// awaitProgress waits until, in every partition, a record that is sent after
// this call is acknowledged and consumed.
func (w *workload) awaitProgress(t *testing.T) {
	t.Helper()
	w.mu.Lock()
	sentBefore := slices.Clone(w.sent)
	w.mu.Unlock()
	w.await(t, func(partition int) int { return sentBefore[partition] + 1 })
}

// await waits until each partition has had a count of records acknowledged and consumed.
func (w *workload) await(t *testing.T, count func(partition int) int) {
	t.Helper()
	var failure error
	must(t, proc.Await(func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if failure = w.failure; failure != nil {
			return nil
		}
		for partition, offsets := range w.offsets {
			if want := count(partition); min(len(offsets), w.read[partition]) < want {
				return fmt.Errorf("partition %d: of %d records, %d are acknowledged and %d consumed",
					partition, want, len(offsets), w.read[partition])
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
	w.await(t, func(partition int) int { return w.sent[partition] })
	w.mu.Lock()
	defer w.mu.Unlock()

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
