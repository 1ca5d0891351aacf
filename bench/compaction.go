package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"highwater/internal/record"
	"highwater/test/proc"
)

const (
	fewKeys, manyKeys = 1_000_000, 10_000_000
	keysPerBatch      = 800
	compactionRounds  = 3

	// ampleBuffer holds manyKeys, and defaultBuffer does not.
	ampleBuffer, defaultBuffer = 512 * mib, 128 * mib
)

// compaction is what one run of the cleaner cost.
type compaction struct {
	passes       int
	lastPass     float64 // seconds
	peakResident int64
}

func compactionScaling(ctx context.Context, l lab) (float64, error) {
	var seconds [2][]float64
	for range compactionRounds {
		for i, keys := range []int{fewKeys, manyKeys} {
			c, err := l.compact(ctx, keys, ampleBuffer)
			if err != nil {
				return 0, err
			}
			if c.passes != 1 {
				return 0, fmt.Errorf("%d keys took %d passes, want one", keys, c.passes)
			}
			seconds[i] = append(seconds[i], c.lastPass)
		}
	}
	few, many := median(seconds[0]), median(seconds[1])
	fmt.Fprintf(os.Stderr, "  %d keys: %.2f s; %d keys: %.2f s\n", fewKeys, few, manyKeys, many)
	return many / few, nil
}

func compactionMemory(ctx context.Context, l lab) (float64, error) {
	c, err := l.compact(ctx, manyKeys, defaultBuffer)
	if err == nil && c.passes < 2 {
		err = fmt.Errorf("%d keys took %d passes, want several", manyKeys, c.passes)
	}
	fmt.Fprintf(os.Stderr, "  %d passes\n", c.passes)
	return float64(c.peakResident) / mib, err
}

// compact fills a log with the cleaner off, and restarts the broker with it on.
func (l lab) compact(ctx context.Context, keys int, buffer int) (c compaction, err error) {
	cluster, remove, err := l.newCluster(proc.Layout{Combined: 1})
	if err != nil {
		return c, err
	}
	defer remove()
	node := cluster.Nodes[0]
	node.Settings["log.cleanup.policy"] = "compact"
	node.Settings["log.segment.bytes"] = strconv.Itoa(64 * mib)
	node.Settings["log.cleaner.max.compaction.lag.ms"] = "1"
	node.Settings["log.cleaner.backoff.ms"] = "10"
	node.Settings["log.cleaner.dedupe.buffer.size"] = strconv.Itoa(buffer)
	node.Settings["log.cleaner.enable"] = "false"
	if err := node.Start(); err != nil {
		return c, err
	}
	end, err := writeKeys(ctx, node, keys)
	if err != nil {
		return c, err
	}
	if err := node.Terminate(); err != nil {
		return c, err
	}
	node.Settings["log.cleaner.enable"] = "true"
	if err := node.Start(); err != nil {
		return c, err
	}
	if c, err = watchCleaner(node, end); err != nil {
		return c, err
	}
	return c, wantRecords(node, keys)
}

// writeKeys writes each key, and after every fourth an earlier one again. It
// returns the log's end.
func writeKeys(ctx context.Context, node *proc.Node, keys int) (int64, error) {
	l, err := connect(ctx, &server{address: node.ClientAddress, prepare: func(ctx context.Context) error { return createTopic(ctx, node) }})
	if err != nil {
		return 0, err
	}
	defer l.close()
	now, key := time.Now().UnixMilli(), make([]byte, 8)
	for first := 0; first < keys; first += keysPerBatch {
		var builder record.Builder
		add := func(n int) { builder.Append(now, binary.BigEndian.AppendUint64(key[:0], uint64(n)), []byte("v")) }
		for n := first; n < first+keysPerBatch; n++ {
			if add(n); n%4 == 0 {
				add(n / 2)
			}
		}
		batch, end := builder.Build(), l.end
		l.batch = batch
		if err := l.produce(batchBytes); err != nil { // which is one batch
			return 0, err
		}
		l.end = end + int64(batch.Count())
	}
	return l.end, nil
}

// watchCleaner waits for the pass that reaches end.
func watchCleaner(node *proc.Node, end int64) (c compaction, err error) {
	err = proc.Await(func() error {
		resident, err := node.ResidentBytes()
		c.peakResident = max(c.peakResident, resident)
		for line := range strings.Lines(node.Output()) {
			if strings.Contains(line, "compacted a log") && strings.Contains(line, strconv.FormatInt(end, 10)) {
				return err
			}
		}
		return fmt.Errorf("no pass has reached offset %d:\n%s", end, node.Output())
	})
	if err != nil {
		return c, err
	}
	c.passes = strings.Count(node.Output(), "compacted a log")
	_, metrics, err := node.Get("/metrics")
	if err != nil {
		return c, err
	}
	_, value, _ := strings.Cut(metrics, "\nkafka_log_logcleaner_max_clean_time_secs ")
	_, err = fmt.Sscan(value, &c.lastPass)
	return c, err
}

func wantRecords(node *proc.Node, want int) error {
	log, err := node.LogBytes(topic, 0)
	if err != nil {
		return err
	}
	got := 0
	for b, rest, err := record.Next(log); err == nil; b, rest, err = record.Next(rest) {
		got += int(b.Count())
	}
	if got != want {
		return fmt.Errorf("%d records are left of %d keys", got, want)
	}
	return nil
}
