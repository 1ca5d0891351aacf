package interop

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

// appPartitions is how many partitions the applications' topics have.
const appPartitions = 3

// appCluster is three nodes, and the applications that run against them. Each
// node leads a part of every topic, and so coordinates groups and transactions.
type appCluster struct {
	*proc.Cluster
	t     *testing.T
	admin *kadm.Client
	// running holds the applications that must not end by themselves.
	running map[*proc.Process]string
}

func startAppCluster(t *testing.T) *appCluster {
	layout := quickLayout(3)
	maps.Copy(layout.Settings, map[string]string{
		"num.partitions":                       strconv.Itoa(appPartitions),
		"offsets.topic.num.partitions":         "3",
		"transaction.state.log.num.partitions": "3",
		"default.replication.factor":           "3",
		"min.insync.replicas":                  "2",
		"group.min.session.timeout.ms":         "1000",
		"auto.create.topics.enable":            "false",
	})
	c := &appCluster{Cluster: proc.StartCluster(t, layout), t: t, running: map[*proc.Process]string{}}
	c.admin = kadm.NewClient(c.connect())
	return c
}

func (c *appCluster) servers() string { return strings.Join(c.Bootstrap(), ",") }

func (c *appCluster) connect(options ...kgo.Opt) *kgo.Client {
	const soon = 200 * time.Millisecond
	client, err := franz{inTheClear(c.Cluster)}.open(append(options, kgo.MetadataMinAge(soon), kgo.FetchMaxWait(soon),
		kgo.RetryBackoffFn(func(int) time.Duration { return soon }))...)
	must(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *appCluster) createTopics(names ...string) {
	for _, name := range names {
		_, err := c.admin.CreateTopic(patiently(c.t), appPartitions, 3, nil, name)
		must(c.t, err)
	}
}

// launch starts an application, which the test's end kills.
func (c *appCluster) launch(name string, cmd *exec.Cmd) *proc.Process {
	p, err := proc.Spawn(cmd)
	must(c.t, err)
	c.running[p] = name
	c.t.Cleanup(func() {
		p.Kill()
		if c.t.Failed() {
			const shown = 8000
			output := p.Output()
			c.t.Logf("%s printed last:\n%s", name, output[max(0, len(output)-shown):])
		}
	})
	return p
}

// dismiss allows an application to end, and returns it.
func (c *appCluster) dismiss(p *proc.Process) *proc.Process {
	delete(c.running, p)
	return p
}

// await fails at once if an application ends by itself.
func (c *appCluster) await(check func() error) {
	c.t.Helper()
	must(c.t, proc.Await(func() error {
		for p, name := range c.running {
			if p.HasExited() {
				c.t.Fatalf("%s has failed", name)
			}
		}
		return check()
	}))
}

func (c *appCluster) restart(node *proc.Node) {
	c.t.Helper()
	must(c.t, node.Start())
	must(c.t, node.AwaitReady())
}

func (c *appCluster) coordinatorOf(group string) *proc.Node {
	id, err := franz{inTheClear(c.Cluster)}.coordinatorOf(c.t, group)
	must(c.t, err)
	return c.Node(id)
}

// awaitMembers waits until a group of either protocol is stable with so many members.
func (c *appCluster) awaitMembers(group string, want int) {
	c.t.Helper()
	c.await(func() error {
		var state string
		var members int
		if found, err := c.admin.DescribeConsumerGroups(c.t.Context(), group); err == nil && found[group].Err == nil {
			state, members = found[group].State, len(found[group].Members)
		} else if found, err := c.admin.DescribeGroups(c.t.Context(), group); err == nil {
			state, members = found[group].State, len(found[group].Members)
		}
		if state != "Stable" || members != want {
			return fmt.Errorf("%s is %q with %d members, want %d", group, state, members, want)
		}
		return nil
	})
}

// awaitDrained waits until a group has committed its way through some topics.
// Whatever it has processed twice is then in its output.
func (c *appCluster) awaitDrained(group string, topics ...string) {
	c.t.Helper()
	c.await(func() error {
		positions, err := c.admin.FetchOffsets(c.t.Context(), group)
		if err != nil {
			return err
		}
		for _, topic := range topics {
			ends, err := offsetsOf(c.admin.ListEndOffsets(c.t.Context(), topic))
			if err != nil {
				return err
			}
			for partition, end := range ends {
				if at, _ := positions.Lookup(topic, partition); at.At != end {
					return fmt.Errorf("%s is at %d of %d in %s-%d", group, at.At, end, topic, partition)
				}
			}
		}
		return nil
	})
}

// awaitNoTransaction waits until every transaction has its markers.
func (c *appCluster) awaitNoTransaction() {
	c.t.Helper()
	c.await(func() error {
		open, err := c.admin.ListTransactions(c.t.Context(), nil, []string{"Ongoing", "PrepareCommit", "PrepareAbort"})
		if len(open) > 0 {
			return fmt.Errorf("transactions are open: %v", open)
		}
		return err
	})
}

// valuesByKey reads a topic to its end, and returns each key's values in the order of the log.
func (c *appCluster) valuesByKey(topic string, isolation kgo.IsolationLevel) map[string][]string {
	c.t.Helper()
	ctx := patiently(c.t)
	unread, err := offsetsOf(c.admin.ListEndOffsets(ctx, topic))
	must(c.t, err)
	maps.DeleteFunc(unread, func(_ int32, end int64) bool { return end == 0 })
	// A partition may end in a marker, which is seen only on request.
	reader := c.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords())
	defer reader.Close()
	values := map[string][]string{}
	for len(unread) > 0 {
		fetches := reader.PollFetches(ctx)
		must(c.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() {
				values[string(r.Key)] = append(values[string(r.Key)], string(r.Value))
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		})
	}
	return values
}

// expectCommitted checks all that a topic holds, and logs how much that is.
func (c *appCluster) expectCommitted(topic string, want map[string][]string) {
	c.t.Helper()
	got := c.valuesByKey(topic, kgo.ReadCommitted())
	if diff := cmp.Diff(want, got); diff != "" {
		c.t.Errorf("committed in %s (-want +got):\n%s", topic, diff)
	}
	c.t.Logf("%s has %d committed records", topic, countValues(got))
}

func countValues(byKey map[string][]string) (count int) {
	for _, values := range byKey {
		count += len(values)
	}
	return count
}

// offsetsOf returns one topic's offsets by partition.
func offsetsOf(listed kadm.ListedOffsets, err error) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
	return offsets, errors.Join(err, listed.Error())
}
