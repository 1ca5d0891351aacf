package controller

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/lifecycle"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/watch"
	"highwater/test/memnet"
)

const sessionTimeout = 3 * time.Second

// ledger is a quorum whose elections and commits a test decides.
type ledger struct {
	status *watch.Value[quorum.Status]
	store  *metadata.Store
	// interfere, if set, takes the next proposal.
	interfere atomic.Pointer[func(data []byte) (uint64, error)]
	mu        sync.Mutex
}

func (l *ledger) Status() *watch.Value[quorum.Status] { return l.status }

func (l *ledger) Propose(_ context.Context, term uint64, data []byte) (uint64, error) {
	if s := l.status.Load(); !s.Active || s.Term != term {
		return 0, quorum.ErrNotLeader
	}
	if interfere := l.interfere.Swap(nil); interfere != nil {
		return (*interfere)(data)
	}
	return l.commit(data)
}

// Forget has no learner to remove, since a ledger has no members.
func (*ledger) Forget(context.Context, int32) error { return nil }

// RaiseLevel likewise has nobody to ask.
func (*ledger) RaiseLevel(context.Context, format.Level) error { return nil }

func (l *ledger) commit(data []byte) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	index := l.store.Image().Index + 1
	return index, l.store.Apply(index, data)
}

func (l *ledger) change(edit func(*quorum.Status)) {
	status := l.status.Load()
	edit(&status)
	l.status.Store(status)
}

// rig joins a controller and real broker lifecycles over a simulated network.
type rig struct {
	*Controller
	*ledger
	t        *testing.T
	network  *memnet.Network
	registry *prometheus.Registry
	brokers  map[int32]*testBroker
}

func withRig(t *testing.T, brokers int32, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, network: memnet.New(), registry: prometheus.NewRegistry(), brokers: make(map[int32]*testBroker)}
		r.ledger = &ledger{store: metadata.NewStore(), status: watch.New(quorum.Status{ClusterID: "ours", Term: 1, Active: true, Formed: true})}
		host := r.network.Host("controller")
		settings := Settings{SessionTimeout: sessionTimeout, DefaultPartitions: 1, DefaultReplicationFactor: 1, DeleteTopicEnable: true}
		r.Controller = Start(settings, r.ledger, r.ledger.store, dialer(host), zap.NewNop(), r.registry)
		t.Cleanup(r.Close)
		r.listen(host, "controller:9093", func(ctx context.Context, req kmsg.Request) kmsg.Response {
			if heartbeat, ok := req.(*kmsg.BrokerHeartbeatRequest); ok {
				return r.Heartbeat(ctx, heartbeat)
			}
			registration, _ := req.(*kmsg.BrokerRegistrationRequest)
			return r.RegisterBroker(ctx, registration)
		})
		for id := int32(1); id <= brokers; id++ {
			r.startBroker(id)
		}
		synctest.Wait()
		test(t, r)
	})
}

func dialer(host *memnet.Host) peer.Dialer {
	return func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return host.Dial(ctx, to.Address) }
}

func (r *rig) listen(host *memnet.Host, address string, handle func(context.Context, kmsg.Request) kmsg.Response) {
	listener, err := host.Listen(address)
	if err != nil {
		r.t.Fatal(err)
	}
	var serving sync.WaitGroup
	r.t.Cleanup(func() { host.Kill(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				for answerOne(r.t.Context(), conn, handle) == nil {
					continue
				}
				_ = conn.Close()
			})
		}
	})
}

func answerOne(ctx context.Context, conn net.Conn, handle func(context.Context, kmsg.Request) kmsg.Response) error {
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return err
	}
	frame := kbin.Reader{Src: make([]byte, size)}
	if _, err := io.ReadFull(conn, frame.Src); err != nil {
		return err
	}
	key, version, correlation, _ := frame.Int16(), frame.Int16(), frame.Int32(), frame.NullableString()
	var req kmsg.Request = &peer.Private{APIKey: key}
	if key != peer.KeyBrokerProbe {
		req = kmsg.RequestForKey(key)
	}
	reply := kbin.AppendInt32(make([]byte, 4), correlation)
	if req.SetVersion(version); req.IsFlexible() {
		kmsg.SkipTags(&frame)
		reply = append(reply, 0)
	}
	if err := req.ReadFrom(frame.Src); err != nil {
		return err
	}
	reply = handle(ctx, req).AppendTo(reply)
	binary.BigEndian.PutUint32(reply, uint32(len(reply)-4))
	_, err := conn.Write(reply)
	return err
}

// testBroker has no logs, and notes the orders that it gets.
type testBroker struct {
	*lifecycle.Broker
	host         *memnet.Host
	hostName     string
	registration lifecycle.Registration
	lastBatch    kafka.EpochEnd
	failing      atomic.Bool // its partitions get KAFKA_STORAGE_ERROR

	mu     sync.Mutex
	orders []*kmsg.LeaderAndISRRequest
}

func (*testBroker) ApplyImage(*metadata.Image)  {}
func (*testBroker) InSync(*metadata.Image) bool { return true }
func (b *testBroker) LastBatch(kafka.TopicPartition, kafka.UUID) (kafka.EpochEnd, error) {
	return b.lastBatch, nil
}

func (b *testBroker) handle(ctx context.Context, req kmsg.Request) kmsg.Response {
	if probe, ok := req.(*peer.Private); ok {
		answer, _ := b.Probe(ctx, probe)
		return answer
	}
	order, _ := req.(*kmsg.LeaderAndISRRequest)
	reply := &kmsg.LeaderAndISRResponse{Version: order.Version}
	if order.BrokerEpoch != b.Epoch() {
		reply.ErrorCode = kerr.StaleBrokerEpoch.Code
		return reply
	}
	if b.failing.Load() && len(order.TopicStates) > 0 {
		failure := []kmsg.LeaderAndISRResponseTopicPartition{{ErrorCode: kerr.KafkaStorageError.Code}}
		reply.Topics = []kmsg.LeaderAndISRResponseTopic{{TopicID: order.TopicStates[0].TopicID, Partitions: failure}}
		return reply
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.orders = append(b.orders, order)
	return reply
}

// told returns what b was ordered since the last call.
func (b *testBroker) told() (lines []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, order := range b.orders {
		for _, topic := range order.TopicStates {
			for _, p := range topic.PartitionStates {
				lines = append(lines, fmt.Sprintf("term %d type %d: %s-%d led by %d", order.ControllerEpoch, order.Type, topic.Topic, p.Partition, p.Leader))
			}
		}
	}
	b.orders = nil
	return lines
}

func (b *testBroker) kill() {
	b.host.Kill()
	b.Close()
}

func (r *rig) startBroker(id int32, edits ...func(*testBroker)) *testBroker {
	b := &testBroker{hostName: fmt.Sprint("node", id), registration: lifecycle.Registration{
		ClusterID: "ours", CleanEpoch: kafka.NoBrokerEpoch, Directories: []kafka.UUID{{byte(id)}},
	}}
	for _, edit := range edits {
		edit(b)
	}
	b.host = r.network.Host(b.hostName)
	settings := lifecycle.Settings{
		NodeID: id, Endpoint: peer.Endpoint{Address: b.hostName + ":9092"}, HeartbeatInterval: sessionTimeout / 6, SessionTimeout: sessionTimeout,
	}
	client := peer.NewControllerClient(dialer(b.host), "lifecycle", watch.New(peer.Endpoint{Address: "controller:9093"}))
	b.Broker = lifecycle.New(settings, r.ledger.store, client, zap.NewNop())
	r.listen(b.host, settings.Endpoint.Address, b.handle)
	r.t.Cleanup(b.Close)
	b.Start(b.registration, b)
	r.brokers[id] = b
	return b
}

func (r *rig) image() *metadata.Image { return r.ledger.store.Image() }

func (r *rig) create(topic kmsg.CreateTopicsRequestTopic) error {
	resp := r.CreateTopics(r.t.Context(), &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}})
	return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// createT creates partition t-0 on brokers 1, 2 and 3, and forgets the orders.
func (r *rig) createT() {
	r.t.Helper()
	wantError(r.t, r.create(configured(assigned("t", []int32{1, 2, 3}), "min.insync.replicas", "2")), nil)
	for _, b := range r.brokers {
		b.told()
	}
}

func (r *rig) expect(want string) {
	r.t.Helper()
	synctest.Wait()
	wantState(r.t, r.image().Topic("t").Partitions[0], want)
}

func (r *rig) wantActive(want ...int32) {
	r.t.Helper()
	synctest.Wait()
	var got []int32
	for _, b := range r.image().Brokers() {
		if b.Active() {
			got = append(got, b.ID)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("active brokers: %v, want %v", got, want)
	}
}

func (r *rig) wantTold(id int32, want ...string) {
	r.t.Helper()
	if got := r.brokers[id].told(); !slices.Equal(got, want) {
		r.t.Fatalf("broker %d was told %q, want %q", id, got, want)
	}
}

func (r *rig) holdOrders(host string) *memnet.Hold {
	return r.network.Hold(func(f memnet.Frame) bool { return f.Server == host && f.Key == kmsg.LeaderAndISR.Int16() })
}

func (*testBroker) FitnessReports(*metadata.Image) []peer.FitnessReport { return nil }
func (*testBroker) FitnessNews() <-chan struct{}                        { return nil }
