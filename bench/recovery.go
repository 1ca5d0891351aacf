package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/peer"
	"highwater/test/proc"
)

// stampedBytes is how much is written with one timestamp.
const stampedBytes = mib

// recoveryGrowth compares the recovery of two logs that have the same unsynced tail.
func recoveryGrowth(small, large, tail int) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (float64, error) {
		var logs [2]*storedLog
		for i, size := range []int{small, large} {
			cluster, remove, err := l.newCluster(proc.Layout{Combined: 1})
			if err != nil {
				return 0, err
			}
			defer remove()
			log := &storedLog{node: cluster.Nodes[0]}
			if err := log.fill(ctx, size); err != nil {
				return 0, log.explain(err)
			}
			logs[i] = log
		}

		var times [2][]time.Duration
		for round := range 1 + rounds {
			for turn := range logs {
				i := (round + turn) % len(logs)
				elapsed, err := logs[i].crashAndRecover(ctx, tail)
				if err != nil {
					return 0, logs[i].explain(err)
				}
				times[i] = append(times[i], elapsed)
			}
		}
		short, long := median(times[0][1:]), median(times[1][1:]) // the first round warms up
		fmt.Fprintf(os.Stderr, "  %v for %d MiB, %v for %d MiB\n", short, small/mib, long, large/mib)
		return float64(long) / float64(short), nil
	}
}

// storedLog is a node with one partition. It runs only during its own turn, so
// that its background work does not slow the other's.
type storedLog struct {
	node *proc.Node
	end  int64
}

func (s *storedLog) explain(err error) error {
	if s.node.Process == nil {
		return err
	}
	return fmt.Errorf("%w\n%s", err, s.node.Output())
}

// fill leaves size bytes, all synced by a clean stop.
func (s *storedLog) fill(ctx context.Context, size int) error {
	if err := s.node.Start(); err != nil {
		return err
	}
	if err := createTopic(ctx, s.node); err != nil {
		return err
	}
	if err := s.write(ctx, size); err != nil {
		return err
	}
	return s.node.Terminate()
}

// crashAndRecover times the start after a kill. It ends with a clean stop, so
// that no round inherits another's tail.
func (s *storedLog) crashAndRecover(ctx context.Context, tail int) (time.Duration, error) {
	if _, err := s.timeToServe(ctx); err != nil {
		return 0, err
	}
	if err := s.write(ctx, tail); err != nil {
		return 0, err
	}
	s.node.Kill()
	elapsed, err := s.timeToServe(ctx)
	if err != nil {
		return 0, err
	}
	return elapsed, s.node.Terminate()
}

// timeToServe starts the node, and offers it a write until one is acknowledged.
// Its offset shows that the log is whole.
func (s *storedLog) timeToServe(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	started := time.Now()
	if err := s.node.Start(); err != nil {
		return 0, err
	}
	for backoff := (peer.Backoff{Max: time.Millisecond}); ; {
		err := s.write(ctx, batchBytes)
		starting := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, kerr.NotLeaderForPartition)
		if !starting || s.node.HasExited() || backoff.Wait(ctx) != nil {
			return time.Since(started), err
		}
	}
}

func (s *storedLog) write(ctx context.Context, size int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.node.ClientAddress)
	if err != nil {
		return err
	}
	l := newLoad(conn, 0)
	defer l.close()
	defer context.AfterFunc(ctx, l.close)()
	for l.end = s.end; size > 0 && err == nil; size -= stampedBytes {
		l.batch = newBatch()
		err = l.produce(min(size, stampedBytes))
	}
	s.end = l.end
	return err
}
