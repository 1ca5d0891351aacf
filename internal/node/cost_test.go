//go:build !race

// The race detector makes pools forget, so these counts hold only without it.

package node_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/node"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/test/proc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dialNewNode starts a node with the topic "t", on real files and sockets.
func dialNewNode(t *testing.T, settings ...string) net.Conn {
	bound := map[string]net.Listener{}
	bind := func() string {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		bound[l.Addr().String()] = l
		return l.Addr().String()
	}
	clients, controller := bind(), bind()
	cfg, err := config.Load(config.Sources{Overrides: append([]string{
		"node.id=1", "process.roles=broker,controller", "log.dirs=" + t.TempDir(), "highwater.http.address=",
		"listeners=PLAINTEXT://" + clients + ",CONTROLLER://" + controller,
		"controller.listener.names=CONTROLLER", "controller.quorum.voters=1@" + controller,
	}, settings...)})
	must(t, err)
	env := node.RealEnv(zap.NewNop())
	env.Listen = func(address string) (net.Listener, error) { return bound[address], nil }
	n, err := node.Start(cfg, env)
	must(t, err)
	t.Cleanup(func() { must(t, n.Stop()) })
	must(t, n.AwaitServing(t.Context()))

	admin, err := kgo.NewClient(kgo.SeedBrokers(clients))
	must(t, err)
	defer admin.Close()
	must(t, proc.Admin{Client: admin}.CreateTopic("t", nil, []int32{1}))
	conn, err := net.Dial("tcp", clients)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// repeater returns a function that produces batch once more, with the next
// sequence if it has one, and itself allocates nothing.
func repeater(t *testing.T, conn net.Conn, batch record.Batch) func() {
	const (
		version                     = 8 // in which the batch ends the request
		crcAt, summedAt, sequenceAt = 17, 21, 53
		errorAt, replyBytes         = 23, 59
	)
	request := kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, &kmsg.ProduceRequest{
		Version: version, Acks: -1, TimeoutMillis: 30_000,
		Topics: []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}},
	}, 0)
	batch = request[len(request)-len(batch):]
	reply, castagnoli, last := make([]byte, replyBytes), crc32.MakeTable(crc32.Castagnoli), int64(-1)
	return func() {
		_, sendErr := conn.Write(request)
		_, err := io.ReadFull(conn, reply)
		code, offset := binary.BigEndian.Uint16(reply[errorAt:]), int64(binary.BigEndian.Uint64(reply[errorAt+2:]))
		if err := errors.Join(sendErr, err); err != nil || code != 0 || offset <= last {
			t.Fatalf("error %v, code %d, offset %d after %d", err, code, offset, last)
		}
		last = offset
		if batch.ProducerID() > record.NoProducerID {
			binary.BigEndian.PutUint32(batch[sequenceAt:], uint32(batch.LastSequence()+1))
			binary.BigEndian.PutUint32(batch[crcAt:], crc32.Checksum(batch[summedAt:], castagnoli))
		}
	}
}

func TestAllocationsOfAProduceRequestFromSocketToSocket(t *testing.T) {
	conn := dialNewNode(t)
	many := slices.Repeat([]string{strings.Repeat("value", 20)}, 150)
	for name, c := range map[string]struct {
		batch record.Batch
		limit float64
	}{
		"small":            {recordtest.Batch("x"), 0},
		"large":            {recordtest.Batch(many...), 0},
		"small idempotent": {recordtest.Idempotent(1, 0, 0, "x"), 0},
		"large idempotent": {recordtest.Idempotent(2, 0, 0, many...), 0},
		"gzip":             {recordtest.Build(record.Builder{Codec: record.Gzip}, many...), 0},
		"snappy":           {recordtest.Build(record.Builder{Codec: record.Snappy}, many...), 0},
		"lz4":              {recordtest.Build(record.Builder{Codec: record.LZ4}, many...), 0},
		"zstd":             {recordtest.Build(record.Builder{Codec: record.Zstd}, many...), 0},
	} {
		// The count is the whole process's, so the node's periodic work may spoil a try.
		produce, least := repeater(t, conn, c.batch), math.Inf(1)
		for try := 0; try < 20 && least > c.limit; try++ {
			least = min(least, testing.AllocsPerRun(100, produce))
		}
		if least > c.limit {
			t.Errorf("%s: %v allocations for a request, want at most %v", name, least, c.limit)
		}
	}
}

func TestAnAuthorizerAddsNoAllocationToAProduceRequest(t *testing.T) {
	conn := dialNewNode(t, "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found=true")
	produce, least := repeater(t, conn, recordtest.Batch("x")), math.Inf(1)
	for try := 0; try < 20 && least > 0; try++ {
		least = min(least, testing.AllocsPerRun(100, produce))
	}
	if least > 0 {
		t.Errorf("%v allocations for a request", least)
	}
}
