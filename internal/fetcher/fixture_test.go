package fetcher

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/quota"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	leaderID    int32             = 1
	followerID  int32             = 2
	leaderEpoch kafka.LeaderEpoch = 4
	sessionID   int32             = 77
)

var topicID = kafka.UUID{1}

// follower is a broker that fetches into real logs. The test plays its leader.
type follower struct {
	*Manager
	t           *testing.T
	brokerEpoch atomic.Int64
	looks       atomic.Int64 // at a partition, of which each asks for its throttle
	asked       chan question
}

// question is a request that waits for the test's reply.
type question struct {
	kmsg.Request
	conn        net.Conn
	correlation int32
}

func onFollower(t *testing.T, test func(*testing.T, *follower)) {
	synctest.Test(t, func(t *testing.T) {
		f := &follower{t: t, asked: make(chan question)}
		f.brokerEpoch.Store(9)
		settings := Settings{NodeID: followerID, FetchersPerBroker: 1, MaxWait: time.Second, Backoff: time.Second, Timeout: time.Hour}
		f.Manager = NewManager(settings, f, f.dial, zap.NewNop())
		defer f.Close()
		test(t, f)
	})
}

func (f *follower) CheckpointStarts(string) error { return nil }
func (f *follower) Throttle(*partition.Partition) *quota.Bucket {
	f.looks.Add(1)
	return nil
}

func (f *follower) Endpoint(int32) (peer.Endpoint, bool) {
	return peer.Endpoint{Address: "leader"}, true
}
func (f *follower) BrokerEpoch() int64 { return f.brokerEpoch.Load() }

func (f *follower) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// follow starts fetching that many empty partitions of one topic.
func (f *follower) follow(count int32) (partitions []*partition.Partition) {
	env := logstore.Env{FS: memfs.New(), Handles: logstore.NewHandleCache(8), Logger: zap.NewNop(), ProducerExpiry: time.Hour}
	f.must(env.FS.MkdirAll("/data"))
	for index := range count {
		name := kafka.TopicPartition{Topic: "t", Partition: index}
		log, err := logstore.Create(env, "/data/"+name.String(), topicID, topicconfig.Resolve())
		f.must(err)
		partitions = append(partitions, partition.New(name, log, &partition.Host{NodeID: followerID, Logger: zap.NewNop()}))
		_, err = partitions[index].Apply(partition.State{Leader: leaderID, LeaderEpoch: leaderEpoch})
		f.must(err)
	}
	for _, p := range partitions {
		f.Follow(p, leaderID, leaderEpoch)
	}
	f.Commit()
	synctest.Wait()
	return partitions
}

func (f *follower) dial(context.Context, peer.Endpoint) (net.Conn, error) {
	near, far := net.Pipe()
	go f.serve(far)
	return near, nil
}

// serve offers each of a connection's requests to the test, until it closes.
func (f *follower) serve(conn net.Conn) {
	closed := make(chan struct{})
	defer close(closed)
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame := kbin.Reader{Src: make([]byte, size)}
		if _, err := io.ReadFull(conn, frame.Src); err != nil {
			return
		}
		q := question{Request: kmsg.RequestForKey(frame.Int16()), conn: conn}
		q.SetVersion(frame.Int16())
		q.correlation = frame.Int32()
		frame.NullableString()
		kmsg.SkipTags(&frame)
		if err := q.ReadFrom(frame.Src); err != nil {
			f.t.Error(err)
		}
		go func() {
			select {
			case f.asked <- q:
			case <-closed:
			}
		}()
	}
}

func (f *follower) next() question {
	f.t.Helper()
	select {
	case q := <-f.asked:
		return q
	case <-time.After(time.Minute):
		f.t.Fatal("the follower asks nothing")
		return question{}
	}
}

func (q question) fetch() *kmsg.FetchRequest { return q.Request.(*kmsg.FetchRequest) }

func (q question) reply(response kmsg.Response) {
	response.SetVersion(q.GetVersion())
	body := response.AppendTo(append(kbin.AppendInt32(nil, q.correlation), 0))
	_, _ = q.conn.Write(kbin.AppendBytes(nil, body)) // A lost reply shows in what is asked next.
}

// tell answers a fetch within the session.
func (q question) tell(partitions ...kmsg.FetchResponseTopicPartition) {
	q.reply(&kmsg.FetchResponse{SessionID: sessionID, Topics: []kmsg.FetchResponseTopic{{TopicID: topicID, Partitions: partitions}}})
}

func news(index int32, records []byte, err error) kmsg.FetchResponseTopicPartition {
	p := kmsg.NewFetchResponseTopicPartition()
	p.Partition, p.RecordBatches, p.ErrorCode = index, records, kafka.ErrorCode(err)
	return p
}
