//go:build linux && abuse

// Package abuse sets ill-behaved clients on a real broker with default settings,
// on loopback, and watches its memory and what a good client gets meanwhile.
package abuse

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/test/proc"
	"highwater/test/secure"
)

func TestMain(m *testing.M) { proc.Main(m) }

const (
	mostResident = 300 << 20

	// heapOf512MiB is the GOMEMLIMIT that the broker sets itself in a container of
	// 512 MiB. It stands in for one, which a test has no right to create. That the
	// kernel would not have killed the broker follows from mostResident.
	heapOf512MiB = "358MiB"

	// The topics. A fetch of wide is copied in small pieces, and one of deep is not.
	good, deep, wide, churned = "good", "deep", "wide", "churned"
	widePartitions            = 40
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheBrokerStaysSmallAndServesAGoodClient(t *testing.T) {
	for _, c := range []struct {
		name, heap string
		plan       secure.Plan
	}{
		{"no cap", "off", secure.Plan{}},
		{"512 MiB", heapOf512MiB, secure.Plan{}},
		{"no cap over TLS", "off", secure.Plan{Protocol: auth.SSL}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("GOMEMLIMIT", c.heap)
			b := startBroker(t, c.plan)
			stop := b.keepBusy()
			// What an abuse leaves open stays open, so they add up.
			for _, abuse := range []struct {
				name string
				run  func()
			}{
				{"stalled frames", b.announceAndStall},
				{"bombs", b.sendBombs},
				{"names", b.askForManyNames},
				{"unread fetches", b.fetchAndNeverRead},
				{"producer ids", b.churnProducers},
				{"group names", b.churnGroups},
			} {
				began := time.Now()
				abuse.run()
				must(t, b.roundTrip(b.connect())) // A newcomer is served too.
				t.Logf("after %s (%.1f s), the peak is %d MiB", abuse.name, time.Since(began).Seconds(), b.peakResident()>>20)
			}
			stop()
			if peak := b.peakResident(); peak >= mostResident {
				t.Errorf("the broker grew to %d MiB", peak>>20)
			}
		})
	}
}

type broker struct {
	*proc.Node
	t    *testing.T
	plan secure.Plan
}

func startBroker(t *testing.T, plan secure.Plan) *broker {
	b := &broker{proc.StartCluster(t, proc.Layout{Combined: 1, Security: plan}).Node(1), t, plan}
	client := b.connect()
	fill := func(topic string, partitions, recordsEach, size int) {
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), int32(partitions), 1, nil, topic)
		must(t, err)
		for i := range partitions * recordsEach {
			must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: int32(i % partitions), Value: make([]byte, size)}).FirstErr())
		}
	}
	fill(good, 1, 0, 0)
	fill(churned, 8, 0, 0)
	fill(deep, 1, 16, 900<<10)
	fill(wide, widePartitions, 1, 30<<10)
	return b
}

func (b *broker) connect() *kgo.Client {
	client, err := kgo.NewClient(append(b.plan.Options(secure.Admin, nil), kgo.SeedBrokers(b.ClientAddress),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{good: {0: kgo.NewOffset().AfterMilli(time.Now().UnixMilli())}}))...)
	must(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

// roundTrip writes half a megabyte, reads it back and commits it. The limit is
// below the time after which a stalled frame is dropped in any case.
func (b *broker) roundTrip(client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(b.t.Context(), 20*time.Second)
	defer cancel()
	sent := &kgo.Record{Topic: good, Value: fmt.Appendf(make([]byte, 512<<10), "%p %s", client, time.Now())}
	if err := client.ProduceSync(ctx, sent).FirstErr(); err != nil {
		return fmt.Errorf("a good client's write: %w", err)
	}
	for found := false; !found; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("a good client's read: %w", err)
		}
		fetches.EachRecord(func(r *kgo.Record) { found = found || bytes.Equal(r.Value, sent.Value) })
	}
	return kadm.NewClient(client).CommitAllOffsets(ctx, fmt.Sprintf("good-%p", client), kadm.OffsetsFromRecords(*sent))
}

// keepBusy has one good client work throughout.
func (b *broker) keepBusy() (stop func()) {
	client := b.connect()
	must(b.t, b.roundTrip(client))
	done := make(chan struct{})
	var work sync.WaitGroup
	work.Go(func() {
		var trips int
		var slowest time.Duration
		for ticks := time.Tick(50 * time.Millisecond); ; trips++ {
			select {
			case <-done:
				b.t.Logf("the good client made %d round trips, the slowest in %s", trips, slowest.Round(time.Millisecond))
				return
			case <-ticks:
			}
			began := time.Now()
			if err := b.roundTrip(client); err != nil {
				b.t.Error(err)
				return
			}
			slowest = max(slowest, time.Since(began))
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		work.Wait()
	})
	b.t.Cleanup(stop)
	return stop
}

// peakResident is the kernel's high-water mark, which misses no moment.
func (b *broker) peakResident() (bytes int64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.PID()))
	must(b.t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &bytes)
	must(b.t, err)
	return bytes << 10
}
