package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/test/proc"
)

// contender configures clusters of one of the two brokers.
type contender func(dir string, layout proc.Layout) (*proc.Cluster, error)

func (l lab) highwater(dir string, layout proc.Layout) (*proc.Cluster, error) {
	cluster, err := proc.New(l.binary, dir, layout)
	if err == nil && profileDir != "" {
		for _, n := range cluster.Nodes {
			n.Settings[profileSetting] = "true"
		}
	}
	return cluster, err
}

// standIn, if set, is another build of ours that takes Kafka's place. Taking
// turns with it shows what a change gains, however noisy the machine.
var standIn string

func apacheKafka(dir string, layout proc.Layout) (*proc.Cluster, error) {
	if standIn != "" {
		return proc.New(standIn, dir, layout)
	}
	kafka, err := proc.FetchKafka()
	if err != nil {
		return nil, err
	}
	return kafka.New(dir, layout)
}

// rig is a running cluster of either broker. It asks nothing of its nodes but
// Kafka's protocol.
type rig struct {
	*proc.Cluster
	admin proc.Admin
}

// withCluster starts a cluster, waits for all its brokers and runs work.
// arrange, if not nil, may change the cluster before it starts.
func (c contender) withCluster(ctx context.Context, layout proc.Layout, arrange func(*proc.Cluster) error, work func(rig) error) error {
	return c.withStoppedCluster(ctx, layout, arrange, func(r rig) error {
		if err := r.start(ctx); err != nil {
			return err
		}
		defer profile(r.Nodes)()
		return work(r)
	})
}

// withStoppedCluster is withCluster for work that starts the nodes itself.
func (c contender) withStoppedCluster(ctx context.Context, layout proc.Layout, arrange func(*proc.Cluster) error, work func(rig) error) error {
	r, remove, err := c.stopped(layout, arrange)
	if err != nil {
		return err
	}
	defer remove()
	if err := work(r); err != nil {
		return fmt.Errorf("%w\n%s", errors.Join(ctx.Err(), err), r.Logs())
	}
	return nil
}

// stopped configures a cluster in a new directory.
func (c contender) stopped(layout proc.Layout, arrange func(*proc.Cluster) error) (r rig, remove func(), err error) {
	dir, err := os.MkdirTemp("", "highwater-bench-")
	if err != nil {
		return r, nil, err
	}
	remove = func() {
		if r.admin.Client != nil {
			r.admin.Client.Close()
		}
		if r.Cluster != nil {
			r.Close()
		}
		removeCluster(dir)
	}
	if r.Cluster, err = c(dir, layout); err == nil && arrange != nil {
		err = arrange(r.Cluster)
	}
	if err == nil {
		r.admin.Client, err = kgo.NewClient(kgo.SeedBrokers(r.Bootstrap()...), kgo.AlwaysRetryEOF())
	}
	if err != nil {
		remove()
	}
	return r, remove, err
}

// running starts a cluster, and waits for all its brokers.
func (c contender) running(ctx context.Context, layout proc.Layout, arrange func(*proc.Cluster) error) (rig, func(), error) {
	r, remove, err := c.stopped(layout, arrange)
	if err != nil {
		return r, nil, err
	}
	if err := r.start(ctx); err != nil {
		remove()
		return r, nil, fmt.Errorf("%w\n%s", err, r.Logs())
	}
	stopProfiling := profile(r.Nodes)
	return r, func() {
		stopProfiling()
		remove()
	}, nil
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

// ask sends one request on a connection of its own.
func ask[Reply kmsg.Response](ctx context.Context, n *proc.Node, request kmsg.Request) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client := peer.NewClient(peer.DialTCP, "bench")
	defer client.Close()
	response, err := client.Do(ctx, peer.Endpoint{Address: n.ClientAddress}, request)
	if err != nil {
		return reply, err
	}
	return response.(Reply), nil
}
