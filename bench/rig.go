package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/wait"
	"highwater/test/proc"
)

// rig is a running cluster of either broker. It asks nothing of its nodes but
// Kafka's protocol.
type rig struct {
	*proc.Cluster
	admin proc.Admin
}

func (r rig) start(ctx context.Context) error {
	for _, n := range r.Nodes {
		if err := n.Start(); err != nil {
			return err
		}
	}
	return r.awaitWhole(ctx)
}

// awaitWhole waits until every broker says that all are live and all replicas in sync.
func (r rig) awaitWhole(ctx context.Context) error {
	const patience = 3 * time.Minute // three JVMs may be starting on two cores
	began := time.Now()
	for _, n := range r.Brokers {
		for err := r.isWhole(ctx, n); err != nil; err = r.isWhole(ctx, n) {
			if ctx.Err() != nil || n.HasExited() || time.Since(began) > patience {
				return errors.Join(ctx.Err(), err)
			}
			time.Sleep(10*time.Millisecond + time.Since(began)/50)
		}
	}
	return ctx.Err()
}

func (r rig) isWhole(ctx context.Context, asked *proc.Node) error {
	seen, err := describeCluster(ctx, asked)
	if err != nil {
		return err
	}
	if len(seen.Brokers) != len(r.Brokers) {
		return fmt.Errorf("node %d knows of %d brokers", asked.ID, len(seen.Brokers))
	}
	for _, t := range seen.Topics {
		for _, p := range t.Partitions {
			if len(p.ISR) != len(p.Replicas) {
				return fmt.Errorf("node %d says that the ISR of %s-%d is %v", asked.ID, *t.Topic, p.Partition, p.ISR)
			}
		}
	}
	return nil
}

func describeCluster(ctx context.Context, asked *proc.Node) (*kmsg.MetadataResponse, error) {
	return ask[*kmsg.MetadataResponse](ctx, asked, &kmsg.MetadataRequest{Version: 12})
}

// quorum returns the active controller's id and epoch.
func (r rig) quorum(ctx context.Context) (leader, epoch int32, err error) {
	request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)},
	}}
	err = proc.Await(func() error {
		reply, err := ask[*kmsg.DescribeQuorumResponse](ctx, r.Brokers[0], request)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
			return err
		}
		described := reply.Topics[0].Partitions[0]
		leader, epoch = described.LeaderID, described.LeaderEpoch
		return kerr.ErrorForCode(described.ErrorCode)
	})
	return leader, epoch, err
}

// cpuTime is the servingTime of all nodes together.
func (r rig) cpuTime() (time.Duration, error) { return total(r.Nodes, servingTime) }

func (r rig) spentOn(work func() error) (time.Duration, error) {
	before, err := r.cpuTime()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := r.cpuTime()
	return after - before, err
}

// residentBytes is that of all nodes together.
func (r rig) residentBytes() (int64, error) { return total(r.Nodes, (*proc.Process).ResidentBytes) }

func total[N ~int64](nodes []*proc.Node, of func(*proc.Process) (N, error)) (sum N, err error) {
	for _, n := range nodes {
		part, err := of(n.Process)
		if err != nil {
			return 0, err
		}
		sum += part
	}
	return sum, nil
}

// settlingTime passes between a node's last request and a look at its memory.
const settlingTime = 2 * time.Second

func (r rig) settledBytes(ctx context.Context) (float64, error) {
	if err := stayIdle(ctx, settlingTime); err != nil {
		return 0, err
	}
	resident, err := r.residentBytes()
	return float64(resident), err
}

func stayIdle(ctx context.Context, period time.Duration) error {
	wait.Sleep(ctx, period)
	return ctx.Err()
}

func (r rig) allBut(left *proc.Node) []*proc.Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n *proc.Node) bool { return n == left })
}
