package scrubber

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

// segmentBytes is about the size of each segment, which holds one batch.
const segmentBytes = 64 << 10

type node struct {
	t    *testing.T
	disk *memfs.FS
	logs map[kafka.TopicPartition]*logstore.Log
}

func run(t *testing.T, story func(*testing.T, *node)) {
	synctest.Test(t, func(t *testing.T) {
		story(t, &node{t, memfs.New(), map[kafka.TopicPartition]*logstore.Log{}})
	})
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) env() logstore.Env {
	return logstore.Env{FS: n.disk, Handles: logstore.NewHandleCache(0)}
}

func (n *node) create(topic string, segments int) *logstore.Log {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes = segmentBytes
	log, err := logstore.Create(n.env(), "/"+topic, kafka.NewUUID(), &cfg)
	n.must(err)
	n.logs[kafka.TopicPartition{Topic: topic}] = log
	n.write(log, segments)
	return log
}

func (n *node) write(log *logstore.Log, segments int) {
	for range segments {
		var b record.Builder
		b.Append(1000, nil, make([]byte, segmentBytes))
		_, err := log.AppendAsLeader(b.Build(), 0)
		n.must(err)
	}
	n.must(log.Sync())
}

func (n *node) flip(log *logstore.Log, segment int) {
	file, err := n.disk.Open(filepath.Join(log.Path(), fmt.Sprintf("%020d.log", segment)))
	n.must(err)
	_, err = file.WriteAt([]byte{1}, 1000)
	n.must(errors.Join(err, file.Close()))
}

func (n *node) start(bytesPerSecond int64) *Scrubber {
	logs := func() map[kafka.TopicPartition]*logstore.Log { return n.logs }
	return Start(bytesPerSecond, logs, zap.NewNop(), prometheus.NewRegistry())
}

func (n *node) wantDamage(log *logstore.Log, places int) {
	n.t.Helper()
	if got := log.Damage(); len(got) != places {
		n.t.Fatalf("%s has the damage %v, want %d places", log.Path(), got, places)
	}
}

func TestASmallLogIsCheckedWithinAMinuteAndTheRateIsKept(t *testing.T) {
	run(t, func(t *testing.T, n *node) {
		n.create("large", 200)
		small := n.create("small", 3)
		n.flip(small, 1)
		n.flip(small, 2) // The active one.
		s := n.start(segmentBytes / 2)
		defer s.Close()
		time.Sleep(time.Minute)
		n.wantDamage(small, 2)
		if read := s.readBytes.Load(); read > 25*segmentBytes || read < 20*segmentBytes {
			t.Errorf("read %d bytes in 50 s at %d a second", read, segmentBytes/2)
		}
		if pending := s.pendingBytes.Load(); pending < 170*segmentBytes {
			t.Errorf("only %d bytes are pending", pending)
		}
		time.Sleep(10 * time.Minute)
		if pending, done := s.pendingBytes.Load(), s.segments.Load(); pending != 0 || done != 203 {
			t.Errorf("%d segments were checked, and %d bytes are pending", done, pending)
		}
	})
}

func TestSegmentsAreCheckedWhenSealedAndThenWeeklyAndIdleBetween(t *testing.T) {
	run(t, func(t *testing.T, n *node) {
		log := n.create("t", 2)
		n.create("empty", 0)
		defer n.start(1 << 20).Close()
		time.Sleep(time.Minute)
		n.flip(log, 0)
		n.flip(log, 1)
		n.write(log, 1)
		time.Sleep(time.Minute)
		n.wantDamage(log, 1)

		var operations atomic.Int64
		n.disk.SetHook(func(memfs.Op) error { operations.Add(1); return nil })
		time.Sleep(recheckInterval - time.Hour)
		if operations.Load() > 0 || n.disk.OpenFiles() > 0 {
			t.Errorf("with nothing due there were %d file operations, and %d files are open", operations.Load(), n.disk.OpenFiles())
		}
		time.Sleep(time.Hour)
		n.wantDamage(log, 2)
	})
}

func TestFrequentRestartsGetRoundToEverySegment(t *testing.T) {
	run(t, func(_ *testing.T, n *node) {
		log := n.create("t", 8)
		n.flip(log, 0)
		n.flip(log, 6)
		// No start has time for half of the log, and each finds whichever it checks first.
		for starts := 0; starts < 200 && len(log.Damage()) < 2; starts++ {
			n.must(log.Close())
			var err error
			log, err = logstore.Open(n.env(), log.Path(), logstore.Checkpoint{Clean: true, RecoveryPoint: 8}, log.Config())
			n.must(err)
			n.logs[kafka.TopicPartition{Topic: "t"}] = log
			s := n.start(segmentBytes / 10)
			time.Sleep(startDelay + 55*time.Second)
			s.Close()
		}
		n.wantDamage(log, 2)
	})
}

func TestARateOfZeroChecksNothing(t *testing.T) {
	run(t, func(_ *testing.T, n *node) {
		log := n.create("t", 2)
		n.flip(log, 0)
		defer n.start(0).Close()
		time.Sleep(time.Hour)
		n.wantDamage(log, 0)
	})
}
