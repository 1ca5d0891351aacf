package partition

import (
	"errors"
	"path"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func TestANewCopyIsWholeOnlyByThePresentLeadersEnd(t *testing.T) {
	leader, old := newPartition(t, 0), newPartition(t, 1)
	r := old.RebuildIn(newPartition(t, 1).Log(), func() {})
	step := func(what string, want bool) {
		t.Helper()
		fetchOnce(t, r.Future, leader)
		must(0, r.Measure(leader.Status().LeaderEpoch, func() (kafka.Offset, error) { return leader.Log().Bounds().End.Offset, nil }))(t)
		if r.Whole() != want {
			t.Fatalf("%s, whole is %v", what, !want)
		}
	}
	elect(t, 0, 0, leader, old, r.Future)
	write(t, leader, "a")
	write(t, leader, "b")
	step("halfway", false)
	write(t, leader, "c")
	step("at the end that it first saw", true)

	write(t, leader, "d")
	if elect(t, 0, 1, leader, old, r.Future); r.Whole() {
		t.Fatal("an earlier epoch's end still counts")
	}
	step("behind the new leader", false)
	step("at its end", true)
	if must(0, r.Future.Log().ResetTo(0))(t); r.Whole() {
		t.Fatal("an emptied copy counts as whole")
	}
}

// rottingLeader has four batches of one size, and rot damages one of them.
func rottingLeader(t *testing.T) (leader *Partition, rot func(batch int64)) {
	disk, host := memfs.New(), newPartition(t, 0).host
	must(0, disk.MkdirAll("/data"))(t)
	env := logstore.Env{FS: disk, Handles: logstore.NewHandleCache(8), Logger: zap.NewNop(), ProducerExpiry: time.Hour}
	log := must(logstore.Create(env, "/data/t-0", kafka.UUID{1}, topicconfig.Resolve()))(t)
	leader = New(kafka.TopicPartition{Topic: "t"}, log, host)
	elect(t, 0, 0, leader)
	for _, value := range []string{"a", "b", "c", "d"} {
		write(t, leader, value)
	}
	return leader, func(batch int64) {
		segment := must(disk.Open(path.Join(log.Path(), "00000000000000000000.log")))(t)
		must(segment.WriteAt([]byte("rot"), batch*log.Size()/4+30))(t)
		log.Doubt(0)
		must(0, errors.Join(segment.Close(), log.CheckDoubts(t.Context())))(t)
	}
}

func TestALostTailDoesNotCountInAComparison(t *testing.T) {
	for batch, want := range map[int64]kafka.Offset{1: 4, 3: 3} {
		leader, rot := rottingLeader(t)
		if rot(batch); LastReadable(leader.Log()) != (kafka.EpochEnd{End: want}) {
			t.Errorf("with batch %d lost, it counts up to %+v", batch, LastReadable(leader.Log()))
		}
	}
}

func TestADamagedLeaderEmptiesNoFollowerThatLacksItsTombstones(t *testing.T) {
	leader, rot := rottingLeader(t)
	log := leader.Log()
	must(0, log.RaisePurged(3))(t)
	fetch := func(from kafka.Offset) error {
		read, err := leader.ReadAsFollower(ReadRequest{ReadRequest: logstore.ReadRequest{Offset: from, MaxBytes: 1, AtLeastOne: true}}, Follower{NodeID: 1})
		read.Records.Release()
		return err
	}
	must(0, fetch(2))(t)
	rot(0)
	if err := fetch(2); !errors.Is(err, kerr.KafkaStorageError) {
		t.Errorf("a follower that would be emptied got %v, with the damage %+v", err, log.Damage())
	}
	must(0, fetch(3))(t)
}
