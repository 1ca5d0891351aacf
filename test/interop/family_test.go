// Package interop runs other projects' clients and tools, unmodified, against
// real broker processes. Start it with run.sh, which fetches them.
//
// Every scenario runs for every row of families. A client in Go implements the
// interfaces below; one in another language brings a driver program.
package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"highwater/test/proc"
)

func TestMain(m *testing.M) { proc.Main(m) }

// Groups react quickly, but a busy machine must not expire a session.
const (
	sessionMs   = 10000
	heartbeatMs = 300
	commitMs    = 200
)

// startCluster starts combined nodes. All groups have the same coordinator,
// and so have all transactions.
func startCluster(t *testing.T, nodes int) *proc.Cluster {
	return proc.StartCluster(t, quickLayout(nodes))
}

func quickLayout(nodes int) proc.Layout {
	return proc.Layout{Combined: nodes, Settings: map[string]string{
		"offsets.topic.num.partitions":             "1",
		"transaction.state.log.num.partitions":     "1",
		"group.initial.rebalance.delay.ms":         "0",
		"group.consumer.min.session.timeout.ms":    fmt.Sprint(sessionMs),
		"group.consumer.session.timeout.ms":        fmt.Sprint(sessionMs),
		"group.consumer.min.heartbeat.interval.ms": fmt.Sprint(heartbeatMs),
		"group.consumer.heartbeat.interval.ms":     fmt.Sprint(heartbeatMs),
		"log.cleaner.backoff.ms":                   "100",
	}}
}

// family is one client library.
type family struct {
	name      string
	codecs    []string // those it can send and read
	protocols []string // those it can join a group with
	connect   func(t *testing.T, r route) client
}

func (f family) String() string { return f.name }

// The group protocols, by Kafka's names. The second is that of KIP-848.
var (
	classicOnly   = []string{"classic"}
	bothProtocols = []string{"classic", "consumer"}
)

var families = []family{
	{"java", proc.Codecs, bothProtocols, connectJava},
	{"kcat", proc.Codecs, classicOnly, connectKcat},
	{"confluent-kafka", proc.Codecs, bothProtocols, connectConfluent},
	{"franz-go", proc.Codecs, bothProtocols, connectFranz},
	{"sarama", proc.Codecs, classicOnly, connectSarama},
	{"kafka-python", proc.Codecs, classicOnly, connectKafkaPython},
	{"kafka-python-2.0", proc.Codecs, classicOnly, connectOldKafkaPython},
	{"kafkajs", []string{"none", "gzip"}, classicOnly, connectKafkaJS},
}

// client is what every family can do.
type client interface {
	produce(context.Context, write) error
	consume(context.Context, read) ([]record, error)
	join(context.Context, subscription) (member, error)
	describeCluster(context.Context) (clusterView, error)
	listTopics(context.Context) ([]string, error)
}

// topicAdmin is what a family with an admin API can do as well.
type topicAdmin interface {
	createTopic(context.Context, newTopic) error
	deleteTopic(ctx context.Context, name string) error
}

// member reads in the background, from the earliest offset if its group has
// committed none, and commits by its library's own automatic means.
type member interface {
	progress(context.Context) (progress, error)
	leave(context.Context) error
}

type write struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Codec     string   `json:"codec"`
	Acks      string   `json:"acks"` // "0", "1" or "all"
	Values    []string `json:"values"`
}

// read asks for Count records, from Time if that is set, and else from Offset.
type read struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Time      int64  `json:"time"` // Unix milliseconds
	Count     int    `json:"count"`
	Rack      string `json:"rack"` // heeded by the Java client and librdkafka
	// Committed asks for read_committed, which is the default of librdkafka and kafkajs.
	Committed bool `json:"committed"`
}

type record struct {
	Offset int64  `json:"offset"`
	Value  string `json:"value"`
}

// subscription describes a member. Under KIP-848 the broker sets the session
// and the heartbeat instead.
type subscription struct {
	Group       string `json:"group"`
	Topic       string `json:"topic"`
	Protocol    string `json:"protocol"`
	SessionMs   int    `json:"sessionMs"`
	HeartbeatMs int    `json:"heartbeatMs"`
	CommitMs    int    `json:"commitMs"`
}

// progress is what a member owns now, and all that it has read.
type progress struct {
	Partitions []int32            `json:"partitions"`
	Records    map[int32][]record `json:"records"`
}

type newTopic struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
	Replicas   int    `json:"replicas"`
}

type clusterView struct {
	Controller int32            `json:"controller"`
	Brokers    map[int32]string `json:"brokers"` // host:port by id
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cached returns the path of something that run.sh has fetched.
func cached(t *testing.T, path string) string {
	root, err := proc.Root()
	must(t, err)
	path = filepath.Join(root, ".cache", path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("start these tests with run.sh: %v", err)
	}
	return path
}

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// together runs a subtest for each item, all at once. t.Parallel would run only
// as many as there are cores, and these mostly wait.
func together[T fmt.Stringer](t *testing.T, items []T, test func(*testing.T, T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { t.Run(item.String(), func(t *testing.T) { test(t, item) }) })
	}
	running.Wait()
}

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	t.Cleanup(cancel)
	return ctx
}
