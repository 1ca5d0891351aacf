package replicamanager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"highwater/internal/fetcher"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	self   int32 = 1
	maxLag       = 10 * time.Second
)

var events = kafka.TopicPartition{Topic: "events"}

// broker is broker 1 of three, on a real log store. The test plays the
// controller and the other two brokers.
type broker struct {
	*Manager
	t        *testing.T
	cluster  *metadatatest.Cluster
	disk     *memfs.FS
	registry *prometheus.Registry
	logs     *observer.ObservedLogs
	fetchers *fetcherTable
	asked    chan *isrRequest
	running  bool
}

func onBroker(t *testing.T, test func(*testing.T, *broker)) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{t: t, cluster: metadatatest.New(), disk: memfs.New()}
		for id := range int32(3) {
			b.cluster.AddBroker(id + 1)
		}
		b.start()
		defer b.stop()
		test(t, b)
	})
}

func (b *broker) start() {
	core, logs := observer.New(zap.InfoLevel)
	b.logs, b.registry, b.fetchers, b.asked = logs, prometheus.NewRegistry(), &fetcherTable{}, make(chan *isrRequest)
	store, err := dirs.Claim(b.disk, dirs.Settings{
		NodeID: self, LogDirs: []string{"/data"}, MetadataDir: "/data",
		Defaults: topicconfig.Resolve(), ProducerExpiry: time.Hour, CheckpointInterval: time.Hour, RecoveryThreads: 1,
	}, zap.NewNop())
	b.must(err)
	b.must(store.SetClusterID("cluster"))
	b.must(store.Load())
	b.Manager = New(
		Settings{NodeID: self, InterBrokerListener: metadatatest.ListenerName, MaxLag: maxLag, CheckpointInterval: 5 * time.Second},
		Parts{
			Dirs: store, Images: b.cluster.Store.Images(), Controller: b, Logger: zap.New(core), Metrics: b.registry,
			BrokerEpoch: func() int64 { return b.epochOf(self) },
			NewFetchers: func(fetcher.Cluster) Fetchers { return b.fetchers },
		})
	b.running = true
	b.publish()
}

func (b *broker) stop() {
	if b.running {
		b.running = false
		b.Close()
		_ = b.Dirs.Close(1) // Some tests have broken the disk.
	}
}

func (b *broker) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *broker) publish()               { b.ApplyImage(b.cluster.Image()) }
func (b *broker) epochOf(id int32) int64 { return b.cluster.Image().Broker(id).Epoch }
func (b *broker) log() *logstore.Log     { return b.Dirs.Log(events) }

func (b *broker) status() partition.Status {
	b.t.Helper()
	r, err := b.replica(events, kafka.UUID{})
	b.must(err)
	return r.Status()
}

// createTopic makes events, led by its first replica, with settings as "key=value".
func (b *broker) createTopic(replicas []int32, settings ...string) {
	b.t.Helper()
	config := map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config[key] = value
	}
	b.cluster.AddTopic(events.Topic, config, replicas)
	b.must(b.send(b.orders())[0])
}

// change commits a change to events, and sends the order.
func (b *broker) change(edit func(*metadata.Partition)) {
	b.t.Helper()
	b.cluster.Change(events, edit)
	request := b.orders()
	request.TopicStates = slices.DeleteFunc(request.TopicStates, func(t kmsg.LeaderAndISRRequestTopicState) bool { return t.Topic != events.Topic })
	b.must(b.send(request)[0])
}

func (b *broker) elect(leader int32) {
	b.t.Helper()
	b.change(func(p *metadata.Partition) { p.Leader = leader; p.LeaderEpoch++ })
}

func (b *broker) setISR(isr ...int32) {
	b.t.Helper()
	b.change(func(p *metadata.Partition) { p.ISR = isr })
}

// orders builds the full LeaderAndIsr of the latest image.
func (b *broker) orders() *kmsg.LeaderAndISRRequest {
	image := b.cluster.Image()
	request := &kmsg.LeaderAndISRRequest{Version: 7, ControllerID: 3, ControllerEpoch: 5, BrokerEpoch: b.epochOf(self)}
	peer.SetMetadataIndex(request, image.Index)
	for t := range image.Topics() {
		topic := kmsg.LeaderAndISRRequestTopicState{Topic: t.Name, TopicID: t.ID}
		for i, p := range t.Partitions {
			topic.PartitionStates = append(topic.PartitionStates, kmsg.LeaderAndISRRequestTopicPartition{
				Partition: int32(i), Leader: p.Leader, LeaderEpoch: int32(p.LeaderEpoch), ZKVersion: p.PartitionEpoch, ISR: p.ISR, Replicas: p.Replicas,
			})
		}
		request.TopicStates = append(request.TopicStates, topic)
	}
	return request
}

// send returns the request's error, or else each partition's.
func (b *broker) send(request *kmsg.LeaderAndISRRequest) (errs []error) {
	reply := b.LeaderAndISR(b.t.Context(), request)
	if reply.ErrorCode != 0 {
		return []error{fmt.Errorf("whole request: %w", kerr.ErrorForCode(reply.ErrorCode))}
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			errs = append(errs, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return errs
}

// call is a request that may be parked.
type call[T any] struct {
	results []T
	ended   chan struct{}
}

func begin[T any](ctx context.Context, results []T, pending Pending) *call[T] {
	c := &call[T]{results: results, ended: make(chan struct{})}
	if pending == nil {
		close(c.ended)
		return c
	}
	go func() { pending.Await(ctx); close(c.ended) }()
	return c
}

func (c *call[T]) parked() bool {
	synctest.Wait()
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// now returns the first result, which must need no more time.
func (c *call[T]) now(t *testing.T) T {
	t.Helper()
	if c.parked() {
		t.Fatal("the request is still waiting")
	}
	return c.results[0]
}

func (b *broker) produceBatch(acks int16, batch []byte) *call[Append] {
	appends := []Append{{Partition: events, Records: batch}}
	return begin(b.t.Context(), appends, b.Produce(ProduceParams{Acks: acks, Timeout: time.Hour}, appends))
}

func (b *broker) produce(acks int16, values ...string) *call[Append] {
	return b.produceBatch(acks, recordtest.Batch(values...))
}

// write appends one batch per value, with acks=1.
func (b *broker) write(values ...string) {
	b.t.Helper()
	for _, value := range values {
		b.must(b.produce(1, value).now(b.t).Err)
	}
}

func readAt(offset kafka.Offset) Read {
	return Read{Partition: events, Offset: offset, CurrentEpoch: kafka.NoEpoch, LastFetchedEpoch: kafka.NoEpoch, MaxBytes: 1 << 20}
}

func consumer(wait time.Duration) FetchParams {
	return FetchParams{ReplicaID: -1, MaxWait: wait, MinBytes: 1, MaxBytes: 1 << 20}
}

func (b *broker) follower(id int32, wait time.Duration) FetchParams {
	return FetchParams{ReplicaID: id, ReplicaEpoch: b.epochOf(id), MaxWait: wait, MinBytes: 1, MaxBytes: 1 << 20}
}

func (b *broker) fetch(params FetchParams, reads ...Read) *call[Read] {
	return begin(b.t.Context(), reads, b.Fetch(params, reads))
}

// reach has a follower show that it holds all below offset.
func (b *broker) reach(id int32, offset kafka.Offset) {
	b.t.Helper()
	read := b.fetch(b.follower(id, 0), readAt(offset)).now(b.t)
	read.Records.Release()
	b.must(read.Err)
}

func (b *broker) values(read Read) []string {
	b.t.Helper()
	b.must(read.Err)
	defer read.Records.Release()
	data := make([]byte, read.Records.Len())
	b.must(read.Records.ReadInto(data))
	return recordtest.Values(data)
}

func (b *broker) wantValues(read Read, want ...string) {
	b.t.Helper()
	if got := b.values(read); !slices.Equal(got, want) {
		b.t.Fatalf("read %q, want %q", got, want)
	}
}

func (b *broker) wantHighWatermark(want kafka.Offset) {
	b.t.Helper()
	synctest.Wait()
	if got := b.log().Bounds().HighWatermark.Offset; got != want {
		b.t.Fatalf("the high watermark is %d, want %d", got, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// metric sums a metric's series whose label values include label. It returns -1 if there is none.
func (b *broker) metric(name string, label ...string) (sum float64) {
	b.t.Helper()
	families, err := b.registry.Gather()
	b.must(err)
	found := false
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == name && (label == nil || m.GetLabel()[0].GetValue() == label[0]) {
				sum, found = sum+m.GetGauge().GetValue()+m.GetCounter().GetValue(), true
			}
		}
	}
	if !found {
		return -1
	}
	return sum
}

// isrRequest is an AlterPartition that waits for the test's verdict.
type isrRequest struct {
	*kmsg.AlterPartitionRequest
	b     *broker
	isr   []int32
	reply chan *kmsg.AlterPartitionResponse
}

// Do implements Controller.
func (b *broker) Do(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	r := &isrRequest{AlterPartitionRequest: request.(*kmsg.AlterPartitionRequest), b: b, reply: make(chan *kmsg.AlterPartitionResponse, 1)}
	for _, member := range r.Topics[0].Partitions[0].NewEpochISR {
		r.isr = append(r.isr, member.BrokerID)
	}
	select {
	case b.asked <- r:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case reply := <-r.reply:
		if reply == nil {
			return nil, errors.New("connection lost")
		}
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// proposal returns the ISR change that is sent within a second, or nil.
func (b *broker) proposal() *isrRequest {
	select {
	case r := <-b.asked:
		return r
	case <-time.After(time.Second):
		return nil
	}
}

func (b *broker) wantProposal(isr ...int32) *isrRequest {
	b.t.Helper()
	r := b.proposal()
	if r == nil || !slices.Equal(r.isr, isr) {
		b.t.Fatalf("want a proposal of ISR %v, got %+v", isr, r)
	}
	return r
}

func (b *broker) wantNoProposal() {
	b.t.Helper()
	if r := b.proposal(); r != nil {
		b.t.Fatalf("ISR %v was proposed", r.isr)
	}
}

// commit does what the controller does with a good request, short of replying.
func (r *isrRequest) commit() {
	r.b.cluster.Change(events, func(p *metadata.Partition) { p.ISR = r.isr })
}

func (r *isrRequest) accept() { r.commit(); r.answer(nil) }
func (r *isrRequest) lose()   { r.reply <- nil }

func (r *isrRequest) answer(err error) {
	asked := r.Topics[0].Partitions[0]
	r.reply <- &kmsg.AlterPartitionResponse{Topics: []kmsg.AlterPartitionResponseTopic{{
		TopidID: r.Topics[0].TopicID,
		Partitions: []kmsg.AlterPartitionResponseTopicPartition{{
			ErrorCode: kafka.ErrorCode(err), LeaderID: self, LeaderEpoch: asked.LeaderEpoch, PartitionEpoch: asked.PartitionEpoch + 1, ISR: r.isr,
		}},
	}}}
	synctest.Wait()
}

// fetcherTable keeps who follows whom, as of the last Commit.
type fetcherTable struct {
	staged, leaders map[kafka.TopicPartition]int32
	closed          bool
}

func (f *fetcherTable) Follow(p *partition.Partition, leader int32, _ kafka.LeaderEpoch) {
	if f.staged == nil {
		f.staged = map[kafka.TopicPartition]int32{}
	}
	f.staged[p.Name()] = leader
}
func (f *fetcherTable) Unfollow(p *partition.Partition) { delete(f.staged, p.Name()) }
func (f *fetcherTable) Commit()                         { f.leaders = maps.Clone(f.staged) }
func (f *fetcherTable) Close()                          { f.closed = true }

// roleDiary notes what a RoleListener hears.
type roleDiary struct {
	heard []string
}

func (d *roleDiary) Won(name kafka.TopicPartition, epoch kafka.LeaderEpoch) {
	d.heard = append(d.heard, fmt.Sprint("won ", name, " at ", epoch))
}
func (d *roleDiary) Lost(name kafka.TopicPartition) {
	d.heard = append(d.heard, fmt.Sprint("lost ", name))
}
