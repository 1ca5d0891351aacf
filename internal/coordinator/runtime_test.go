package coordinator

import (
	"context"
	"errors"
	"maps"
	"net"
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

	"highwater/internal/fetcher"
	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
	"highwater/internal/watch"
	"highwater/test/memnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var state = kafka.TopicPartition{Topic: "state"}

// table is a machine that maps keys to values.
type table struct {
	values   map[string]string
	pending  map[string]string
	images   int
	unloaded bool
}

func (m *table) Replay(_ kafka.Offset, r Record) error {
	if m.values[string(r.Key)] = string(r.Value); r.Value == nil {
		delete(m.values, string(r.Key))
	}
	return nil
}
func (m *table) Loaded(*Step)                        {}
func (m *table) Unloaded()                           { m.unloaded = true }
func (m *table) ImageChanged(*Step, *metadata.Image) { m.images++ }

// rig is broker 1, which shares the partition with a broker 2 that the test plays.
type rig struct {
	*Runtime[*table]
	t       *testing.T
	cluster *metadatatest.Cluster
	disk    *memfs.FS
}

func onRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, cluster: metadatatest.New(), disk: memfs.New()}
		r.cluster.AddBroker(1)
		r.cluster.AddBroker(2)
		r.cluster.AddTopic(state.Topic, map[string]string{"min.insync.replicas": "2"}, []int32{1, 2})
		store, err := dirs.Claim(r.disk, dirs.Settings{NodeID: 1, LogDirs: []string{"/data"}, Defaults: topicconfig.Resolve()}, zap.NewNop())
		r.want(errors.Join(err, store.Load()), nil)
		defer store.Close(1)

		host := memnet.New().Host("node1")
		dial := func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return host.Dial(ctx, to.Address) }
		replicas := replicamanager.New(replicamanager.Settings{NodeID: 1, MaxLag: time.Hour, CheckpointInterval: time.Hour}, replicamanager.Parts{
			Dirs: store, Images: r.cluster.Store.Images(), BrokerEpoch: func() int64 { return 1 },
			Controller: peer.NewControllerClient(dial, "test", watch.New(peer.Endpoint{})),
			NewFetchers: func(c fetcher.Cluster) replicamanager.Fetchers {
				return fetcher.NewManager(fetcher.Settings{NodeID: 1, FetchersPerBroker: 1, Backoff: time.Second}, c, dial, zap.NewNop())
			},
			Logger: zap.NewNop(), Metrics: prometheus.NewRegistry(),
		})
		defer replicas.Close()
		newTable := func(int32) *table { return &table{values: map[string]string{}, pending: map[string]string{}} }
		r.Runtime = New(Settings{Topic: state.Topic, CommitTimeout: 5 * time.Second}, replicas, newTable, zap.NewNop())
		defer r.Close()
		r.change(func(*metadata.Partition) {})
		test(t, r)
	})
}

func (r *rig) want(got, want error) {
	r.t.Helper()
	if !errors.Is(got, want) {
		r.t.Fatalf("got %v, want %v", got, want)
	}
}

func (r *rig) change(edit func(*metadata.Partition)) {
	r.cluster.Change(state, edit)
	topic := r.cluster.Image().Topic(state.Topic)
	p := topic.Partitions[0]
	order := &kmsg.LeaderAndISRRequest{Version: 7, BrokerEpoch: 1, TopicStates: []kmsg.LeaderAndISRRequestTopicState{{
		Topic: topic.Name, TopicID: topic.ID, PartitionStates: []kmsg.LeaderAndISRRequestTopicPartition{{
			Leader: p.Leader, LeaderEpoch: int32(p.LeaderEpoch), ZKVersion: p.PartitionEpoch, ISR: p.ISR, Replicas: p.Replicas,
		}},
	}}}
	r.replicas.LeaderAndISR(r.t.Context(), order)
	synctest.Wait()
}

func (r *rig) elect(leader int32) {
	r.change(func(p *metadata.Partition) { p.Leader = leader; p.LeaderEpoch++ })
}

// replicate has broker 2 show that it holds everything.
func (r *rig) replicate() {
	synctest.Wait()
	end := r.replicas.Dirs.Log(state).Bounds().End.Offset
	reads := []replicamanager.Read{{Partition: state, Offset: end, CurrentEpoch: kafka.NoEpoch, LastFetchedEpoch: kafka.NoEpoch}}
	r.replicas.Fetch(replicamanager.FetchParams{ReplicaID: 2, ReplicaEpoch: kafka.NoBrokerEpoch}, reads)
	r.want(reads[0].Err, nil)
	synctest.Wait()
}

func (r *rig) start(command func(*table, *Step) error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- r.Do(r.t.Context(), "key", command) }()
	synctest.Wait()
	return result
}

func (r *rig) set(key, value string) <-chan error {
	return r.start(func(_ *table, s *Step) error { return s.Write(Record{[]byte(key), []byte(value)}) })
}

func (r *rig) wantValues(want map[string]string) <-chan error {
	return r.start(func(m *table, _ *Step) error {
		if !maps.Equal(m.values, want) {
			r.t.Errorf("the machine holds %v, want %v", m.values, want)
		}
		return nil
	})
}

func TestNeitherAWriteNorAReadOfItIsAnsweredBeforeItCommits(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		write, read := r.set("a", "1"), r.wantValues(map[string]string{"a": "1"})
		if len(write)+len(read) > 0 {
			t.Fatal("answered before replication")
		}
		r.replicate()
		r.want(errors.Join(<-write, <-read), nil)
		r.want(<-r.set("b", "never replicated"), kerr.CoordinatorNotAvailable)
	})
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	onRig(t, func(_ *testing.T, r *rig) {
		r.want(<-r.set("a", strings.Repeat("x", 2<<20)), kerr.MessageTooLarge)
		r.change(func(p *metadata.Partition) { p.ISR = []int32{1} })
		r.want(<-r.set("a", "1"), kerr.CoordinatorNotAvailable)
		r.want(<-r.wantValues(nil), nil)
	})
}

func TestEachLeaderEpochLoadsToTheEndAndServesNothingMeanwhile(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		var first *table
		r.want(<-r.start(func(m *table, _ *Step) error { first = m; return nil }), nil)
		waiting := r.set("a", "1")
		r.elect(2)
		r.want(<-waiting, kerr.NotCoordinator)
		r.want(<-r.set("b", "2"), kerr.NotCoordinator)
		if !first.unloaded {
			t.Error("the machine was not unloaded")
		}

		diskWorks := make(chan struct{})
		r.disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpRead {
				<-diskWorks
			}
			return nil
		})
		r.elect(1)
		err := <-r.set("b", "2")
		close(diskWorks)
		r.want(err, kerr.CoordinatorLoadInProgress)

		read := r.wantValues(map[string]string{"a": "1"})
		if len(read) > 0 {
			t.Error("state above the high watermark was exposed")
		}
		r.replicate()
		r.want(<-read, nil)
	})
}

func TestTimersRunInOrderAndImagesArePassedOn(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		var fired []time.Duration
		start := time.Now()
		note := func(s *Step) { fired = append(fired, s.Now.Sub(start)) }
		r.want(<-r.start(func(_ *table, s *Step) error {
			s.Schedule("moved", start.Add(time.Second), note)
			s.Schedule("cancelled", start.Add(2*time.Second), note)
			s.Schedule("kept", start.Add(3*time.Second), note)
			s.Schedule("moved", start.Add(4*time.Second), note)
			s.Cancel("cancelled")
			return nil
		}), nil)
		r.cluster.AddBroker(3)
		time.Sleep(time.Minute)
		r.want(r.Each(t.Context(), func(m *table, _ *Step) error {
			if !slices.Equal(fired, []time.Duration{3 * time.Second, 4 * time.Second}) || m.images != 1 {
				t.Errorf("timers fired at %v, and %d images came", fired, m.images)
			}
			return kerr.InvalidRequest
		}), kerr.InvalidRequest)
	})
}

func TestKeysFallWhereJavasHashPutsThem(t *testing.T) {
	// Among the hashes are the smallest int32, a negative one, and that of a surrogate pair.
	for key, want := range map[string]int32{"hello": 22, "polygenelubricants": 0, "my-group": 12, "😀": 49, "": 0} {
		if got := PartitionFor(key, 50); got != want {
			t.Errorf("%q is in partition %d, want %d", key, got, want)
		}
	}
}
