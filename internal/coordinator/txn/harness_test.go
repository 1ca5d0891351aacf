package txn

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/coordinatortest"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testID     = "app"
	timeout    = time.Minute
	expiration = 24 * time.Hour
	firstID    = 100

	commit, abort = true, false
	// The latest version of EndTxn under each protocol.
	keeping, bumping = 4, 5
)

var (
	ctx    = context.Background()
	t0, t1 = kafka.TopicPartition{Topic: "t"}, kafka.TopicPartition{Topic: "t", Partition: 1}
)

// written is a marker in a partition.
type written struct {
	record.Marker
	Bumped    bool
	Partition kafka.TopicPartition
}

// world is a Coordinator with one shard, and plays all that surrounds it.
type world struct {
	*Coordinator
	t testing.TB
	// settle waits for the markers that can be written.
	settle func()

	mu          sync.Mutex
	rig         *coordinatortest.Rig
	shard       *shard
	nextID      int64
	uncommitted bool // writes reach the log, and time out
	refusals    map[kafka.TopicPartition]error
	log         []written
}

func inWorld(t *testing.T, story func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.settle = func() { time.Sleep(2 * maxFinishPause); synctest.Wait() }
		story(w)
	})
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, nextID: firstID, settle: func() {}, refusals: map[kafka.TopicPartition]error{}}
	settings := Settings{MaxTimeout: 2 * expiration, IDExpiration: expiration, ExpiryCheckInterval: time.Hour}
	w.Coordinator = &Coordinator{settings: settings, shards: oneShard{w}, ids: w, markers: w, logger: zap.NewNop()}
	w.shard = w.newShard(0)
	w.rig = coordinatortest.New(w.shard)
	t.Cleanup(w.Close)

	image := metadata.Empty()
	for i, name := range []string{"t", kafka.OffsetsTopic, kafka.TransactionsTopic} {
		topic := &metadata.Topic{Name: name, ID: kafka.UUID{1, byte(i)}}
		for range 4 {
			topic.Partitions = append(topic.Partitions, &metadata.Partition{Replicas: []int32{1}, ISR: []int32{1}, Leader: 1})
		}
		var err error
		if image, err = image.With(metadata.Record{CreateTopic: topic}); err != nil {
			t.Fatal(err)
		}
	}
	w.rig.SetImage(image)
	w.image = func() *metadata.Image { return image }
	return w
}

type oneShard struct{ *world }

func (o oneShard) Do(ctx context.Context, _ string, command func(*shard, *coordinator.Step) error) error {
	return o.Each(ctx, command)
}

func (o oneShard) Each(_ context.Context, command func(*shard, *coordinator.Step) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.rig.Do(func(s *coordinator.Step) error { return command(o.shard, s) })
	if o.uncommitted {
		return kerr.CoordinatorNotAvailable
	}
	return err
}

func (o oneShard) Close() { o.change(func() { o.shard.Unloaded() }) }

func (w *world) Next(context.Context) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nextID++
	return w.nextID - 1, nil
}

func (w *world) Send(ctx context.Context, marker record.Marker, bumped bool, partitions []kafka.TopicPartition) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range partitions {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.refusals[p]; err != nil {
			return err
		}
		w.log = append(w.log, written{marker, bumped, p})
	}
	return nil
}

// change acts on the world while the coordinator cannot.
func (w *world) change(do func()) {
	w.mu.Lock()
	do()
	w.mu.Unlock()
	w.settle()
}

func (w *world) advance(d time.Duration) { w.change(func() { w.rig.Advance(d) }) }

// holdMarkers keeps markers from t0 and all that follows it, until release.
func (w *world) holdMarkers() (release func()) {
	w.change(func() { w.refusals[t0] = kerr.TransactionCoordinatorFenced })
	return func() { w.change(func() { clear(w.refusals) }) }
}

// failOver loads a successor that lacks the last lost records.
func (w *world) failOver(lost int) {
	w.change(func() {
		records := w.rig.Records()
		w.shard, w.uncommitted = w.newShard(0), false
		w.rig.Load(w.shard, slices.Clone(records[:len(records)-lost]))
	})
}

// startAt makes p the id's producer, as after many epochs.
func (w *world) startAt(p producer) producer {
	t := transaction{id: testID, producer: p, previousID: noID, nextID: noID, timeoutMs: int32(timeout.Milliseconds())}
	w.want(kafka.ErrorCode(w.shards.Do(ctx, testID, func(sh *shard, s *coordinator.Step) error { return sh.write(s, t) })), nil)
	return p
}

func (w *world) records() (records []coordinator.Record) {
	w.change(func() { records = w.rig.Records() })
	return records
}

func (w *world) equal(got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(producer{}), cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(kmsg.Tags{})); diff != "" {
		w.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func (w *world) want(code int16, want error) {
	w.t.Helper()
	if code != kafka.ErrorCode(want) {
		w.t.Fatalf("got %v, want %v", kerr.ErrorForCode(code), want)
	}
}

// wantMarkers checks the markers written since the last call.
func (w *world) wantMarkers(want ...written) {
	w.t.Helper()
	w.settle()
	var got []written
	w.change(func() { got, w.log = w.log, nil })
	w.equal(got, want)
}

func marker(p producer, commit, bumped bool, coordinatorEpoch int32, partition kafka.TopicPartition) written {
	return written{record.Marker{ProducerID: p.id, ProducerEpoch: p.epoch, CoordinatorEpoch: coordinatorEpoch, Commit: commit}, bumped, partition}
}

func (p producer) plus(epochs int16) producer { return producer{p.id, p.epoch + epochs} }

func initRequest(id string, caller producer) *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{
		Version: 5, TransactionalID: &id, TransactionTimeoutMillis: int32(timeout.Milliseconds()),
		ProducerID: caller.id, ProducerEpoch: caller.epoch,
	}
}

func (w *world) init(caller producer, want error) producer {
	w.t.Helper()
	resp := w.InitProducerID(ctx, initRequest(testID, caller))
	w.want(resp.ErrorCode, want)
	return producer{resp.ProducerID, resp.ProducerEpoch}
}

func (w *world) addAt(version int16, p producer, partitions ...kafka.TopicPartition) (codes []int16) {
	req := &kmsg.AddPartitionsToTxnRequest{Version: version, TransactionalID: testID, ProducerID: p.id, ProducerEpoch: p.epoch}
	for _, partition := range partitions {
		req.Topics = append(req.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: partition.Topic, Partitions: []int32{partition.Partition}})
	}
	for _, topic := range w.AddPartitionsToTxn(ctx, req).Topics {
		codes = append(codes, topic.Partitions[0].ErrorCode)
	}
	return codes
}

func (w *world) add(p producer, partition kafka.TopicPartition, want error) {
	w.t.Helper()
	w.want(w.addAt(3, p, partition)[0], want)
}

func (w *world) verify(p producer, implicit bool, partition kafka.TopicPartition, want error) {
	w.t.Helper()
	txn := replicamanager.Transaction{ID: testID, ProducerID: p.id, ProducerEpoch: p.epoch, Implicit: implicit}
	w.want(kafka.ErrorCode(w.Verify(ctx, txn, []kafka.TopicPartition{partition})[0]), want)
}

func (w *world) end(version int16, p producer, commit bool, want error) producer {
	w.t.Helper()
	resp := w.EndTxn(ctx, &kmsg.EndTxnRequest{Version: version, TransactionalID: testID, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: commit})
	w.want(resp.ErrorCode, want)
	return producer{resp.ProducerID, resp.ProducerEpoch}
}

func (w *world) described() kmsg.DescribeTransactionsResponseTransactionState {
	w.settle()
	return w.DescribeTransactions(ctx, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{testID}}).TransactionStates[0]
}

func (w *world) wantState(want kmsg.TransactionState) {
	w.t.Helper()
	w.equal(w.described().State, want.String())
}
