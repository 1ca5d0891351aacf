package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/history"
	"highwater/test/proc"
	"highwater/test/workload"
)

// recoveryLimit is how long a healed cluster may take to serve every client and be read back.
const recoveryLimit = 3 * time.Minute

// trial is one cluster and what is done to it.
type trial struct {
	cluster *proc.Cluster
	network *network
	history *history.History
	random  *rand.Rand
	began   time.Time
	runs    map[int32][]*proc.Process // by node, oldest first
}

func runTrial(ctx context.Context, p plan, binary, dir string) error {
	// These are short enough for a fault of a few seconds to outlast them.
	settings := map[string]string{"replica.lag.time.max.ms": "3000", "broker.session.timeout.ms": "3000", "broker.heartbeat.interval.ms": "500"}
	for _, setting := range workload.BrokerSettings(p.seed) {
		key, value, _ := strings.Cut(setting, "=")
		settings[key] = value
	}
	cluster, err := proc.New(binary, dir, proc.Layout{Combined: controllers, Brokers: p.nodes - controllers, Settings: settings})
	if err != nil {
		return err
	}
	t := &trial{
		cluster: cluster, network: newNetwork(), history: history.New(), began: time.Now(),
		random: rand.New(rand.NewPCG(p.seed, 0)), runs: map[int32][]*proc.Process{},
	}
	err = t.run(ctx, p)
	cluster.Close()
	return errors.Join(err, t.saveLogs(dir))
}

func (t *trial) run(ctx context.Context, p plan) error {
	if err := checkCallersAreKnown(); err != nil {
		return fmt.Errorf("telling the nodes' connections apart: %w", err)
	}
	if err := t.cluster.Interpose(t.network.relay); err != nil {
		return err
	}
	if err := t.start(t.cluster.Nodes); err != nil {
		return err
	}
	if err := t.cluster.AwaitReady(); err != nil {
		return err
	}
	starting, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	w, err := workload.Start(starting, workload.Options{
		Seed: p.seed, Bootstrap: t.cluster.Bootstrap(), Brokers: ids(t.cluster.Brokers), History: t.history, Pace: p.pace, Everything: true,
	})
	if err != nil {
		return err
	}
	defer w.Stop()
	if err := t.injectFaults(ctx, p.duration); err != nil {
		return err
	}
	finishing, cancel := context.WithTimeout(ctx, recoveryLimit)
	defer cancel()
	if err := w.Finish(finishing); err != nil {
		return errors.Join(err, t.checkAlive())
	}
	t.note(history.Operation, t.cluster.Nodes, "every client has made progress, and all is read back from")
	return t.check(finishing)
}

func (t *trial) check(ctx context.Context) error {
	replicas, err := t.stopAndCollect(ctx)
	if err != nil {
		return err
	}
	fmt.Println(t.history.Summary())
	for _, violation := range t.history.Check(replicas) {
		err = errors.Join(err, errors.New(violation.String()))
	}
	return err
}

// stopAndCollect returns what each replica stores, once no cleaner can be at work.
func (t *trial) stopAndCollect(ctx context.Context) (replicas []history.Replica, err error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(t.cluster.Bootstrap()...))
	if err != nil {
		return nil, err
	}
	topics, err := kadm.NewClient(client).ListTopicsWithInternal(ctx)
	client.Close()
	if err := errors.Join(err, topics.Error(), t.checkAlive()); err != nil {
		return nil, err
	}
	stops := make(chan error)
	for _, n := range t.cluster.Nodes {
		go func() { stops <- n.Terminate() }()
	}
	for range t.cluster.Nodes {
		err = errors.Join(err, <-stops)
	}
	topics.EachPartition(func(p kadm.PartitionDetail) {
		for _, id := range p.Replicas {
			log, readErr := t.cluster.Node(id).LogBytes(p.Topic, p.Partition)
			err = errors.Join(err, readErr)
			replicas = append(replicas, history.Replica{Broker: id, Partition: history.Partition{Topic: p.Topic, Index: p.Partition}, Log: log})
		}
	})
	return replicas, err
}

func (t *trial) start(nodes []*proc.Node) error {
	for _, n := range nodes {
		if err := t.network.start(n); err != nil {
			return err
		}
		t.runs[n.ID] = append(t.runs[n.ID], n.Process)
	}
	return nil
}

// checkAlive fails if a node has ended by itself. Call it while no fault is in force.
func (t *trial) checkAlive() error {
	for _, n := range t.cluster.Nodes {
		if n.HasExited() {
			return errors.Join(fmt.Errorf("node %d has ended by itself", n.ID), n.Wait(proc.Patience))
		}
	}
	return nil
}

func (t *trial) saveLogs(dir string) error {
	story := fmt.Sprintf("Times count from %s.\n%s", t.began.Format(time.RFC3339Nano), t.history.Faults())
	err := os.WriteFile(filepath.Join(dir, "faults.txt"), []byte(story), 0o644)
	for id, runs := range t.runs {
		var log strings.Builder
		for i, run := range runs {
			fmt.Fprintf(&log, "--- run %d\n%s", i+1, run.Output())
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("node%d.log", id)), []byte(log.String()), 0o644))
	}
	return err
}

func ids(nodes []*proc.Node) (ids []int32) {
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return ids
}
