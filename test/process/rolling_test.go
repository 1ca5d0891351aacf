package process

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestARollingRestartThatWaitsOnReadyzFailsNoSend(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]proc.Layout{"combined": {Combined: 3}, "separate": {Controllers: 3, Brokers: 3}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const partitions = 3
			c := proc.StartCluster(t, layout)
			createTopic(t, c, ledger, partitions, replicationFactor, map[string]*string{"min.insync.replicas": new("2")})
			// It retries as by default, but looks for new leaders sooner, which keeps the test short.
			producer, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap()...), kgo.DefaultProduceTopic(ledger),
				kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.MetadataMinAge(50*time.Millisecond))
			must(t, err)
			defer producer.Close()

			var sent atomic.Int64
			var sending sync.WaitGroup
			defer sending.Wait()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			failure := make(chan error, 1)
			sending.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(writeInterval) {
					producer.Produce(t.Context(), kgo.StringRecord(strconv.FormatInt(sent.Add(1), 10)), func(_ *kgo.Record, err error) {
						if err != nil {
							select {
							case failure <- err:
							default:
							}
						}
					})
				}
			})
			for _, node := range c.Nodes {
				must(t, producer.ProduceSync(patiently(t), kgo.StringRecord(strconv.FormatInt(sent.Add(1), 10))).FirstErr())
				must(t, node.Terminate())
				must(t, node.Start())
				must(t, node.AwaitReady())
			}
			stop()
			sending.Wait()
			must(t, producer.Flush(patiently(t)))
			if len(failure) > 0 {
				t.Fatalf("a send failed: %v", <-failure)
			}
			stored := 0
			for partition := range int32(partitions) {
				stored += len(readAll(t, c, ledger, partition))
			}
			if stored != int(sent.Load()) {
				t.Errorf("%d records were sent, and %d stored", sent.Load(), stored)
			}
		})
	}
}

// Fake time cannot stop a process's timers, as SIGSTOP does.
func TestALoneControllerPausedPastTheSessionFencesNobodyForItsOwnSilence(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Controllers: 1, Brokers: 3})
	controller, dead := c.Controllers[0], c.Brokers[0]
	must(t, controller.Pause())
	dead.Kill()
	time.Sleep(4 * time.Second) // The pause is the fault: it outlasts a session.
	must(t, controller.Resume())
	must(t, dead.Start())
	must(t, c.AwaitReady())
	for line := range strings.Lines(controller.Output()) {
		if strings.Contains(line, "session expired") || strings.Contains(line, "takes no orders") {
			t.Errorf("the controller logged %s", line)
		}
	}
}
