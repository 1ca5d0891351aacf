package main

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"highwater/test/proc"
)

const (
	steadyPeriod    = 10 * time.Minute
	steadyDiskLimit = 10 * gib
)

// falseAlarms counts the fencings and elections of a healthy cluster under full load.
func falseAlarms(period time.Duration) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (alarms float64, err error) {
		layout := proc.Layout{Combined: 3, Settings: map[string]string{"log.retention.check.interval.ms": "1000"}}
		err = contender(l.highwater).withCluster(ctx, layout, nil, func(r rig) error {
			settings := map[string]string{"retention.bytes": strconv.Itoa(256 * mib), "segment.bytes": strconv.Itoa(256 * mib)}
			if err := r.admin.CreateTopic(topic, settings, []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2}); err != nil {
				return err
			}
			before, err := r.upsets(ctx)
			if err != nil {
				return err
			}
			if err := r.saturate(ctx, period); err != nil {
				return err
			}
			after, err := r.upsets(ctx)
			alarms = float64(after - before)
			return err
		})
		return alarms, err
	}
}

// upsets rises with each election, of a controller or a leader, and each fencing.
func (r rig) upsets(ctx context.Context) (int, error) {
	_, sum, err := r.quorum(ctx)
	if err != nil {
		return 0, err
	}
	seen, err := describeCluster(ctx, r.Brokers[0])
	if err != nil {
		return 0, err
	}
	for _, p := range seen.Topics[0].Partitions {
		sum += p.LeaderEpoch
	}
	fencings := 0
	for _, n := range r.Nodes {
		fencings += strings.Count(n.Output(), "fenced a broker") - strings.Count(n.Output(), "unfenced a broker")
	}
	return int(sum) + fencings, nil
}

// saturate writes to each node as fast as it will go, and reads that back. A
// spinning thread for each core keeps it busy while the disk holds the load up.
func (r rig) saturate(ctx context.Context, period time.Duration) error {
	workers, ctx := errgroup.WithContext(ctx)
	deadline := time.Now().Add(period)
	repeat := func(step func() error) {
		workers.Go(func() (err error) {
			for err == nil && ctx.Err() == nil && time.Now().Before(deadline) {
				err = step()
			}
			return err
		})
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2 * runtime.NumCPU()))
	for range runtime.NumCPU() {
		repeat(func() error { return nil })
	}
	var written, peak atomic.Int64
	for partition, leader := range r.Brokers {
		conn, err := net.Dial("tcp", leader.ClientAddress)
		if err != nil {
			workers.Go(func() error { return err })
			break
		}
		l := newLoad(conn, int32(partition))
		defer l.close()
		defer context.AfterFunc(ctx, l.close)()
		repeat(func() error {
			const burst = 32 * mib
			start := l.end
			if err := l.produce(burst); err != nil {
				return err
			}
			written.Add(burst)
			return l.fetchFrom(start)
		})
	}
	repeat(func() error {
		time.Sleep(time.Second)
		if peak.Store(max(peak.Load(), r.storedBytes())); peak.Load() > steadyDiskLimit {
			return fmt.Errorf("retention let the data grow to %d MiB", peak.Load()/mib)
		}
		return nil
	})
	err := workers.Wait()
	fmt.Fprintf(os.Stderr, "  %.0f MiB/s written to three replicas and read back; at most %d MiB stored\n",
		float64(written.Load())/mib/period.Seconds(), peak.Load()/mib)
	return err
}

func (r rig) storedBytes() (sum int64) {
	for _, n := range r.Nodes {
		// Files vanish under the walk, so errors mean nothing.
		_ = filepath.Walk(n.LogDir(), func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				sum += info.Size()
			}
			return nil
		})
	}
	return sum
}
