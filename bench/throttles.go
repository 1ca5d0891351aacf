package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/topicconfig"
	"highwater/test/proc"
)

const (
	copyRate   = 1 * mib // a second
	copyWindow = 30 * time.Second
	// copyBacklog is enough to show a throttle that lets half as much again through.
	copyBacklog = 45 * mib
)

// copying is a throttled copy of a log from broker 1. The three use different
// throttles, so they run side by side.
type copying struct {
	topic    string
	config   map[string]string
	rateKey  string
	limited  int32 // the broker whose rate is set
	receiver int32
}

var (
	leaderSide   = &copying{"leader", map[string]string{"leader.replication.throttled.replicas": "*"}, topicconfig.LeaderRateKey, 1, 2}
	followerSide = &copying{"follower", map[string]string{"follower.replication.throttled.replicas": "*"}, topicconfig.FollowerRateKey, 3, 3}
	betweenDisks = &copying{"move", nil, topicconfig.MoveRateKey, 1, 1}

	copyings = []*copying{leaderSide, followerSide, betweenDisks}
)

// copyShares holds the outcome of the one run that three rows share.
var copyShares map[*copying]float64

// shareOfRate makes a row of a copy's speed over its throttle's setting.
func shareOfRate(c *copying) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (_ float64, err error) {
		if copyShares == nil {
			copyShares, err = l.copyThrottled(ctx)
		}
		return copyShares[c], err
	}
}

func (l lab) copyThrottled(ctx context.Context) (map[*copying]float64, error) {
	cluster, remove, err := l.newCluster(proc.Layout{Combined: 3, ExtraDisks: 1})
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := cluster.Start(); err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Bootstrap()...),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(batchBytes))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin := proc.Admin{Client: client}
	for _, c := range copyings {
		if err := c.prepare(ctx, cluster, admin); err != nil {
			return nil, fmt.Errorf("filling %s: %w", c.topic, err)
		}
	}

	// The window opens as the copies begin, so it includes any first burst.
	targets, began := map[*copying][]string{}, map[*copying]time.Time{}
	for _, c := range copyings {
		began[c] = time.Now()
		if targets[c], err = c.begin(cluster, admin); err != nil {
			return nil, fmt.Errorf("starting to copy %s: %w", c.topic, err)
		}
	}
	if err := stayIdle(ctx, copyWindow); err != nil {
		return nil, err
	}
	shares := map[*copying]float64{}
	for _, c := range copyings {
		copied, err := c.bytesIn(targets[c])
		if err != nil {
			return nil, err
		}
		shares[c] = float64(copied) / time.Since(began[c]).Seconds() / copyRate
	}
	return shares, nil
}

func (c *copying) prepare(ctx context.Context, cluster *proc.Cluster, admin proc.Admin) error {
	ctx, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	if err := admin.CreateTopic(c.topic, c.config, []int32{1}); err != nil {
		return err
	}
	value := make([]byte, batchBytes/recordsPerBatch)
	records := make([]*kgo.Record, copyBacklog/len(value))
	for i := range records {
		records[i] = &kgo.Record{Topic: c.topic, Value: value}
	}
	return errors.Join(admin.Client.ProduceSync(ctx, records...).FirstErr(), admin.SetRate(cluster.Node(c.limited), c.rateKey, copyRate))
}

// begin returns the log directories in which the copy may grow.
func (c *copying) begin(cluster *proc.Cluster, admin proc.Admin) ([]string, error) {
	receiver := cluster.Node(c.receiver)
	holding := receiver.DirsHolding(c.topic, 0)
	free := slices.DeleteFunc(receiver.LogDirs(), func(dir string) bool { return slices.Contains(holding, dir) })
	if c == betweenDisks {
		return free, admin.Move(receiver, c.topic, 0, free[0])
	}
	return free, admin.Reassign(c.topic, 0, 1, c.receiver)
}

// bytesIn adds up the topic's segments, whatever the broker says of them.
func (c *copying) bytesIn(dirs []string) (total int64, err error) {
	for _, dir := range dirs {
		segments, err := filepath.Glob(filepath.Join(dir, c.topic+"-0*", "*.log"))
		if err != nil {
			return 0, err
		}
		for _, segment := range segments {
			info, err := os.Stat(segment)
			if err != nil {
				return 0, err
			}
			total += info.Size()
		}
	}
	return total, nil
}
