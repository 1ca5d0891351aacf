// Package interop runs other projects' clients and tools, unmodified, against
// real broker processes. Start it with run.sh, which fetches them.
//
// Every scenario runs for every row of families. A client in Go implements the
// interfaces below; one in another language brings a driver program.
package interop

import (
	"context"
	"testing"

	"highwater/test/proc"
)

func TestMain(m *testing.M) { proc.Main(m) }

// family is one client library.
type family struct {
	name    string
	codecs  []string // those it can send
	connect func(t *testing.T, bootstrap []string) client
}

var families = []family{
	// librdkafka sends lz4 only to a broker that advertises FindCoordinator.
	{"kcat", []string{"none", "gzip", "snappy", "zstd"}, connectKcat},
	{"franz-go", proc.Codecs, connectFranz},
	{"java", proc.Codecs, connectJava},
}

// client is what every family can do.
type client interface {
	produce(context.Context, write) error
	consume(context.Context, read) ([]record, error)
	describeCluster(context.Context) (clusterView, error)
	listTopics(context.Context) ([]string, error)
}

// topicAdmin is what a family with an admin API can do as well.
type topicAdmin interface {
	createTopic(context.Context, newTopic) error
	deleteTopic(ctx context.Context, name string) error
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
}

type record struct {
	Offset int64  `json:"offset"`
	Value  string `json:"value"`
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

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	t.Cleanup(cancel)
	return ctx
}
