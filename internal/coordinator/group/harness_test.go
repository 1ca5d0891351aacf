package group

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/coordinatortest"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/replicamanager"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testGroup        = "g"
	sessionTimeout   = 45 * time.Second
	rebalanceTimeout = 60 * time.Second
	retention        = 24 * time.Hour
)

var (
	ctx    = context.Background()
	caller = Caller{ClientID: "client", Host: "/127.0.0.1"}
)

// failer is a *testing.T, a *testing.B or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is a Coordinator with one shard and no broker.
type world struct {
	*Coordinator
	t        failer
	settings Settings
	image    *metadata.Image
	topics   int // how many were ever created

	claim   replicamanager.Transaction // the last that was to be verified
	refusal error                      // what its coordinator answers

	mu    sync.Mutex
	rig   *coordinatortest.Rig
	shard *shard
}

// newWorld starts with the topic "t", of six partitions.
func newWorld(t failer, changes ...func(*Settings)) *world {
	w := &world{t: t, image: metadata.Empty(), settings: Settings{
		MinSessionTimeout: 6 * time.Second, MaxSessionTimeout: 30 * time.Minute, MaxSize: math.MaxInt32,
		ConsumerSessionTimeout: sessionTimeout, ConsumerMinSessionTimeout: sessionTimeout, ConsumerMaxSessionTimeout: time.Minute,
		ConsumerHeartbeatInterval: 5 * time.Second, ConsumerMinHeartbeatInterval: 5 * time.Second, ConsumerMaxHeartbeatInterval: 15 * time.Second,
		ConsumerMaxSize: math.MaxInt32, ConsumerAssignors: []string{"uniform", "range"}, MigrationPolicy: MigrateBidirectional,
		OffsetsRetention: retention, OffsetsRetentionCheckInterval: 10 * time.Minute, OffsetMetadataMaxBytes: 16,
	}}
	for _, change := range changes {
		change(&w.settings)
	}
	w.Coordinator = &Coordinator{shards: oneShard{w}, image: func() *metadata.Image { return w.image }}
	w.shard = newShard(w.settings, zap.NewNop())
	w.rig = coordinatortest.New(w.shard)
	w.createTopic("t", 6)
	return w
}

type oneShard struct{ *world }

func (o oneShard) Do(ctx context.Context, _ string, command func(*shard, *coordinator.Step) error) error {
	return o.Each(ctx, command)
}

func (o oneShard) Each(_ context.Context, command func(*shard, *coordinator.Step) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.rig.Do(func(s *coordinator.Step) error { return command(o.shard, s) })
}

func (o oneShard) DoInTransaction(
	ctx context.Context, _ string, txn replicamanager.Transaction, command func(*shard, *coordinator.Step, coordinator.Transaction) error,
) error {
	if o.claim = txn; o.refusal != nil {
		return o.refusal
	}
	return o.Each(ctx, func(sh *shard, s *coordinator.Step) error { return command(sh, s, o.rig.Transaction(txn.ProducerID)) })
}

func (oneShard) Close() {}

func (w *world) apply(r metadata.Record) {
	image, err := w.image.With(r)
	if err != nil {
		w.t.Fatalf("changing the image: %v", err)
	}
	w.image = image
	w.rig.SetImage(image)
}

func newPartitions(n int) (partitions []*metadata.Partition) {
	for range n {
		partitions = append(partitions, &metadata.Partition{Replicas: []int32{1}, ISR: []int32{1}, Leader: 1})
	}
	return partitions
}

func (w *world) createTopic(name string, partitions int) {
	w.topics++
	id := kafka.UUID{1, byte(w.topics >> 8), byte(w.topics)}
	w.apply(metadata.Record{CreateTopic: &metadata.Topic{Name: name, ID: id, Partitions: newPartitions(partitions)}})
}

func (w *world) growTopic(name string, by int) {
	w.apply(metadata.Record{AddPartitions: &metadata.PartitionAddition{Topic: w.image.Topic(name).ID, Partitions: newPartitions(by)}})
}

func (w *world) deleteTopic(name string) {
	w.apply(metadata.Record{DeleteTopic: new(w.image.Topic(name).ID)})
}

// failOver loads a new shard from the log, of which the first compacted records
// have been through the cleaner.
func (w *world) failOver(compacted int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.shard = newShard(w.settings, zap.NewNop())
	w.rig.LoadLog(w.shard, coordinatortest.Compact(w.rig.Log(), compacted))
}

// checkReplay requires the log, however far it is compacted, to rebuild the
// offsets, the consumer groups, and the classic groups that have settled.
func (w *world) checkReplay() {
	w.t.Helper()
	w.checkWeights()
	log := w.rig.Log()
	for _, n := range []int{0, len(log) / 2, len(log)} {
		loaded := newShard(w.settings, zap.NewNop())
		if err := coordinatortest.Replay(loaded, coordinatortest.Compact(log, n)); err != nil {
			w.t.Fatalf("replaying: %v", err)
		}
		equal(w.t, durableState(loaded, w.shard), durableState(w.shard, w.shard))
	}
}

func durableState(sh, live *shard) map[string]string {
	state := map[string]string{"offsets": fmt.Sprint(sh.offsets.groups), "pending": fmt.Sprint(sh.pending)}
	for id, g := range sh.consumer {
		state[id] = fmt.Sprint(g.epoch, g.topicsHash, g.targetEpoch, g.targetTime, g.targets, g.owners,
			g.subscriptions, g.assignors, g.classicMembers, g.support)
		for _, m := range g.members {
			state[id+" member "+m.id] = fmt.Sprintf("%q %v", m.AppendTo(nil), m.progress)
		}
		for instance, m := range g.instances {
			state[id+" instance "+instance] = m.id
		}
	}
	for id, g := range sh.classic {
		if now := live.classic[id]; now == nil || now.state == stateStable || now.empty() && now.generation > 0 {
			state["classic "+id] = fmt.Sprintf("%s %q", g.state, g.record().Value)
		}
	}
	return state
}

func equal[T any](t failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// expect compares a wire code with an error, which may be nil.
func (w *world) expect(code int16, want error) {
	w.t.Helper()
	if code != kafka.ErrorCode(want) {
		w.t.Fatalf("got error code %d, want %v", code, want)
	}
}

// listed returns "name type state" for each group.
func (w *world) listed(states, types []string) (groups []string) {
	for _, g := range w.ListGroups(ctx, caller, &kmsg.ListGroupsRequest{Version: 5, StatesFilter: states, TypesFilter: types}).Groups {
		groups = append(groups, g.Group+" "+g.GroupType+" "+g.GroupState)
	}
	return groups
}

func (w *world) expectGroup(typeAndState string) {
	w.t.Helper()
	if got := w.listed(nil, nil); !slices.Contains(got, testGroup+" "+typeAndState) {
		w.t.Fatalf("the groups are %q, want one that is %s", got, typeAndState)
	}
}
