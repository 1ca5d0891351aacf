package api

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/fetcher"
	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/peer"
	"highwater/internal/record/recordtest"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

const (
	ledTopic     = "t"
	followerWait = 500 * time.Millisecond
	maxLag       = 2 * time.Second
)

// leader is broker 1, which leads every partition of one topic on real logs.
// The test plays broker 2, which follows them.
type leader struct {
	*Router
	t         *testing.T
	cluster   *metadatatest.Cluster
	topicID   kafka.UUID
	proposals chan struct{} // closed at the first change of ISR that it asks for

	sessionID, sessionEpoch int32
	forgotten               []int32 // by the session's next request
}

func onLeader(t *testing.T, partitions int, test func(*testing.T, *leader)) {
	synctest.Test(t, func(t *testing.T) {
		l := &leader{t: t, cluster: metadatatest.New(), proposals: make(chan struct{})}
		epoch := l.cluster.AddBroker(1)
		l.cluster.AddBroker(2)
		store, err := dirs.Claim(memfs.New(), dirs.Settings{
			NodeID: 1, LogDirs: []string{"/data"}, MetadataDir: "/data",
			Defaults: topicconfig.Resolve(), ProducerExpiry: time.Hour, CheckpointInterval: time.Hour, RecoveryThreads: 1,
		}, zap.NewNop())
		l.must(err)
		l.must(store.SetClusterID("cluster"))
		l.must(store.Load())
		defer func() { l.must(store.Close(epoch)) }()
		replicas := replicamanager.New(
			replicamanager.Settings{NodeID: 1, InterBrokerListener: metadatatest.ListenerName, MaxLag: maxLag, CheckpointInterval: time.Hour},
			replicamanager.Parts{
				Dirs: store, Images: l.cluster.Store.Images(), Controller: l, Logger: zap.NewNop(), Metrics: prometheus.NewRegistry(),
				BrokerEpoch: func() int64 { return epoch },
				NewFetchers: func(c fetcher.Cluster) replicamanager.Fetchers {
					return fetcher.NewManager(fetcher.Settings{FetchersPerBroker: 1}, c, nil, zap.NewNop())
				},
			})
		defer replicas.Close()
		l.Router = New(Services{Settings: Settings{NodeID: 1, FetchMaxBytes: 1 << 20, FetchSessionSlots: 4, FetchSessionPartitions: 100}, Images: l.cluster.Store, Replicas: replicas})
		defer l.Close()
		l.topicID = l.cluster.AddTopic(ledTopic, nil, slices.Repeat([][]int32{{1, 2}}, partitions)...)
		l.sendOrders()
		test(t, l)
	})
}

func (l *leader) must(err error) {
	if err != nil {
		l.t.Helper()
		l.t.Fatal(err)
	}
}

// Do is a controller that never answers.
func (l *leader) Do(ctx context.Context, _ kmsg.Request) (kmsg.Response, error) {
	if !l.hasProposed() {
		close(l.proposals)
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func (l *leader) hasProposed() bool {
	select {
	case <-l.proposals:
		return true
	default:
		return false
	}
}

func (l *leader) sendOrders() {
	image := l.cluster.Image()
	l.Replicas.ApplyImage(image)
	topic := kmsg.LeaderAndISRRequestTopicState{Topic: ledTopic, TopicID: l.topicID}
	for i, p := range image.TopicByID(l.topicID).Partitions {
		topic.PartitionStates = append(topic.PartitionStates, kmsg.LeaderAndISRRequestTopicPartition{
			Partition: int32(i), Leader: p.Leader, LeaderEpoch: int32(p.LeaderEpoch), ZKVersion: p.PartitionEpoch, ISR: p.ISR, Replicas: p.Replicas,
		})
	}
	orders := &kmsg.LeaderAndISRRequest{Version: 7, BrokerEpoch: image.Broker(1).Epoch, TopicStates: []kmsg.LeaderAndISRRequestTopicState{topic}}
	peer.SetMetadataIndex(orders, image.Index)
	l.must(kerr.ErrorForCode(l.Replicas.LeaderAndISR(l.t.Context(), orders).ErrorCode))
}

func callOf(request kmsg.Request) *server.Call {
	return &server.Call{Listener: &clientListener, Key: request.Key(), Version: request.GetVersion(), Body: request.AppendTo(nil)}
}

func produceCall(index int32, acks int16) *server.Call {
	return callOf(&kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: ledTopic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: index, Records: recordtest.Batch("x")}}},
	}})
}

func (l *leader) begin(serve serveFunc, call *server.Call) server.Reply {
	reply, err := serve(l.t.Context(), call)
	l.must(err)
	return reply
}

// finish does with a reply what the server does.
func (l *leader) finish(reply server.Reply, out *server.Output) {
	if !reply.Ready() {
		reply.Await(l.t.Context())
	}
	out.B = out.B[:0]
	l.must(reply.Encode(out))
	reply.Release()
}

func (l *leader) write(index int32) {
	l.finish(l.begin(l.produce, produceCall(index, 1)), new(server.Output))
}

// followerCall is the session's next request, which names these offsets by partition.
func (l *leader) followerCall(offsets map[int32]int64) *server.Call {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes, request.MaxWaitMillis = 17, 1, int32(followerWait.Milliseconds())
	request.ReplicaState.ID, request.ReplicaState.Epoch = 2, l.cluster.Image().Broker(2).Epoch
	request.SessionID, request.SessionEpoch = l.sessionID, l.sessionEpoch
	l.sessionEpoch++
	if l.forgotten != nil {
		request.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{TopicID: l.topicID, Partitions: l.forgotten}}
		l.forgotten = nil
	}
	request.Topics = []kmsg.FetchRequestTopic{{TopicID: l.topicID}}
	for index, offset := range offsets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = index, offset, 1<<20
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p)
	}
	return callOf(request)
}

// round is a follower's fetch that has been answered.
type round struct {
	told   []kmsg.FetchResponseTopicPartition
	reads  int // of partitions
	waited time.Duration
}

// follow makes one fetch as the follower, and runs meanwhile once that waits.
func (l *leader) follow(offsets map[int32]int64, meanwhile ...func()) (r round) {
	began := time.Now()
	reply := l.begin(l.fetch, l.followerCall(offsets)).(*fetchReply)
	for _, act := range meanwhile {
		act()
	}
	if !reply.Ready() {
		reply.Await(l.t.Context())
	}
	var out server.Output
	l.must(reply.Encode(&out))
	r.reads, r.waited = len(reply.reads), time.Since(began)
	response := kmsg.FetchResponse{Version: 17}
	l.must(response.ReadFrom(slices.Clone(out.B)))
	reply.Release()
	l.must(kerr.ErrorForCode(response.ErrorCode))
	l.sessionID = response.SessionID
	for _, topic := range response.Topics {
		r.told = append(r.told, topic.Partitions...)
	}
	return r
}

// openSession starts a session in which every partition is empty.
func (l *leader) openSession() {
	offsets := map[int32]int64{}
	for index := range l.cluster.Image().TopicByID(l.topicID).Partitions {
		offsets[int32(index)] = 0
	}
	l.sessionID, l.sessionEpoch = 0, 0
	l.follow(offsets)
}
