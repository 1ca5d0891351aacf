package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

const (
	failoverTrials = 11 // in every third, from the first, the victim is the controller too
	offerInterval  = 2 * time.Millisecond
	// A fault comes at a random moment within this time after a restart has
	// settled, so that it does not always meet the same phase of the heartbeats.
	faultJitter = time.Second
)

// fault is something that befalls a partition's leader.
type fault struct {
	arrange         func(*proc.Cluster) error // may be nil
	strike, recover func(*proc.Node) error
}

var (
	killed            = fault{strike: kill, recover: (*proc.Node).Start}
	killedBehindProxy = fault{arrange: (*proc.Cluster).HideBehindProxies, strike: kill, recover: (*proc.Node).Start}
	paused            = fault{strike: func(n *proc.Node) error { return n.Pause() }, recover: func(n *proc.Node) error { return n.Resume() }}
	terminated        = fault{strike: terminate, recover: (*proc.Node).Start}
)

func kill(n *proc.Node) error {
	n.Kill()
	return nil
}

func terminate(n *proc.Node) error {
	_ = n.Terminate() // A JVM answers SIGTERM with status 143.
	return nil
}

// failover makes a row that sets our median outage beside Kafka's. If strict,
// it is our worst that must meet the target.
func failover(name, figure string, f fault, ofKafka target, strict bool) row {
	return row{name: name, about: figure, measure: func(ctx context.Context, l lab) ([]line, error) {
		theirs, err := f.outages(ctx, apacheKafka, failoverTrials)
		if err != nil {
			return nil, fmt.Errorf("with Kafka: %w", err)
		}
		ours, err := f.outages(ctx, l.highwater, failoverTrials)
		if err != nil {
			return nil, err
		}
		lines := []line{{figure: figure, label: "time to the next write", unit: "ms", broker: ours, kafka: theirs, ofKafka: ofKafka}}
		if strict {
			lines = append(lines, line{figure: "our worst of those", unit: "ms", broker: sample{slices.Max(ours)}, kafka: theirs, ofKafka: ofKafka})
		}
		return lines, nil
	}}
}

// outages returns each trial's milliseconds, on three nodes with their defaults.
func (f fault) outages(ctx context.Context, c contender, trials int) (outages []float64, err error) {
	err = c.withCluster(ctx, proc.Layout{Combined: 3}, f.arrange, func(r rig) error {
		for trial := range trials {
			controller, _, err := r.quorum(ctx)
			if err != nil {
				return err
			}
			victim := r.Nodes[(int(controller)-1+trial)%len(r.Nodes)]
			outage, err := f.outage(ctx, r, fmt.Sprint("trial", trial), victim)
			if err != nil {
				return fmt.Errorf("trial %d: %w", trial, err)
			}
			outages = append(outages, float64(outage)/float64(time.Millisecond))
		}
		return nil
	})
	return outages, err
}

// outage gives victim a new partition to lead, and measures from the fault to
// the first write that a survivor acknowledges. It leaves the cluster whole.
func (f fault) outage(ctx context.Context, r rig, name string, victim *proc.Node) (time.Duration, error) {
	survivors := r.allBut(victim)
	if err := r.admin.CreateTopic(name, nil, []int32{victim.ID, survivors[0].ID, survivors[1].ID}); err != nil {
		return 0, err
	}
	before, err := firstAcknowledgement(ctx, name, victim)
	if err == nil {
		err = r.awaitWhole(ctx)
	}
	if err != nil {
		return 0, err
	}

	var (
		striking  sync.WaitGroup
		struck    time.Time
		strikeErr error
	)
	striking.Go(func() {
		time.Sleep(rand.N(faultJitter))
		struck = time.Now()
		strikeErr = f.strike(victim)
	})
	after, err := firstAcknowledgement(ctx, name, survivors...)
	striking.Wait()
	if err = errors.Join(err, strikeErr); err != nil {
		return 0, err
	}
	if after.at.Before(struck) {
		return 0, errors.New("the leadership moved before the fault")
	}
	if after.offset <= before.offset {
		return 0, fmt.Errorf("offset %d was acknowledged after %d", after.offset, before.offset)
	}
	if err := f.recover(victim); err != nil {
		return 0, err
	}
	return after.at.Sub(struck), r.awaitWhole(ctx)
}

type acknowledgement struct {
	at     time.Time
	offset int64
}

// firstAcknowledgement offers each node a write with acks=all, again and again,
// so that no client's metadata, timeout or back-off plays a part.
func firstAcknowledgement(ctx context.Context, name string, nodes ...*proc.Node) (acknowledgement, error) {
	var offering sync.WaitGroup
	defer offering.Wait()
	ctx, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	request := produceRequest(name, 0, newBatch())
	acknowledged := make(chan acknowledgement, len(nodes))
	for _, n := range nodes {
		offering.Go(func() {
			broker := dial(n.ClientAddress)
			defer broker.Close()
			for ; ctx.Err() == nil; time.Sleep(offerInterval) {
				reply, err := call[*kmsg.ProduceResponse](ctx, broker, request)
				if err != nil {
					continue
				}
				if p := reply.Topics[0].Partitions[0]; kerr.ErrorForCode(p.ErrorCode) == nil {
					acknowledged <- acknowledgement{time.Now(), p.BaseOffset}
					return
				}
			}
		})
	}
	select {
	case first := <-acknowledged:
		return first, nil
	case <-ctx.Done():
		return acknowledgement{}, fmt.Errorf("no write to %s was acknowledged: %w", name, ctx.Err())
	}
}
