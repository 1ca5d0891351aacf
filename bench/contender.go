package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"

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
