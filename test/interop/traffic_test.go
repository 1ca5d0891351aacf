package interop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// inBackground runs work until stop is called or the test ends.
func inBackground(t *testing.T, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// steadily takes numbered steps in the background, so that every fault meets work.
func steadily(t *testing.T, pace time.Duration, step func(n int)) (stop func()) {
	return inBackground(t, func(ctx context.Context) {
		ticks := time.Tick(pace)
		for n := 0; ctx.Err() == nil; n++ {
			step(n)
			<-ticks
		}
	})
}

// writeSteadily writes to each partition of a topic in turn.
func (c *appCluster) writeSteadily(topic string, pace time.Duration, next func(n int) *kgo.Record) (stop func()) {
	writer := c.connect()
	return steadily(c.t, pace, func(n int) {
		r := next(n)
		r.Topic, r.Partition = topic, int32(n%appPartitions)
		// A record that is lost here is missed in the application's output.
		writer.Produce(c.t.Context(), r, nil)
	})
}

// follow counts the keys of a topic's records as they are committed.
func (c *appCluster) follow(topic string) *tally {
	reader := c.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	seen := &tally{}
	inBackground(c.t, func(ctx context.Context) {
		for ctx.Err() == nil {
			reader.PollFetches(ctx).EachRecord(func(r *kgo.Record) { seen.add(string(r.Key)) })
		}
	})
	return seen
}

// awaitCaughtUp waits until all that is expected so far has been seen.
func (c *appCluster) awaitCaughtUp(expected, seen *tally) {
	c.t.Helper()
	want, began := expected.snapshot(), time.Now()
	c.await(func() error {
		got := seen.snapshot()
		for key, count := range want {
			if got[key] < count {
				return fmt.Errorf("%s was seen %d times of %d", key, got[key], count)
			}
		}
		if len(got) == 0 {
			return errors.New("nothing was seen")
		}
		return nil
	})
	c.t.Logf("the output caught up in %v", time.Since(began).Round(time.Millisecond))
}

// awaitProgress waits until some more new keys are expected, and have been seen.
func (c *appCluster) awaitProgress(expected, seen *tally) {
	c.t.Helper()
	const more = 20
	goal := len(expected.snapshot()) + more
	c.await(func() error {
		if keys := len(expected.snapshot()); keys < goal {
			return fmt.Errorf("the input has %d keys of %d", keys, goal)
		}
		return nil
	})
	c.awaitCaughtUp(expected, seen)
}

// tally counts keys, for several goroutines.
type tally struct {
	mu   sync.Mutex
	keys map[string]int
}

func (c *tally) add(keys ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys == nil {
		c.keys = map[string]int{}
	}
	for _, key := range keys {
		c.keys[key]++
	}
}

func (c *tally) snapshot() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.keys)
}
