package dirs_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/record"
	"highwater/internal/vfs/memfs"
)

func TestRecoveryReadsAboutTheLastMinuteOfWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bytesPerSecond = 32 << 10
		disk := memfs.New()
		m := start(t, disk, "/a")
		log := create(t, m, orders, firstID)
		time.Sleep(10 * time.Second) // Out of step with the regular checkpoint.
		for second := range 300 {
			var b record.Builder
			b.Append(time.Now().UnixMilli(), nil, make([]byte, bytesPerSecond))
			_, err := log.AppendAsLeader(b.Build(), 0)
			must(t, err)
			time.Sleep(time.Second)
			if synctest.Wait(); second%37 != 0 {
				continue
			}
			var read atomic.Int64
			survivor := disk.Clone()
			survivor.SetHook(func(op memfs.Op) error {
				if op.Kind == memfs.OpRead {
					read.Add(int64(op.Bytes))
				}
				return nil
			})
			after := start(t, survivor, "/a")
			equal(t, "end", after.Log(orders).Bounds().End.Offset, kafka.Offset(second+1))
			if seconds := read.Load() / bytesPerSecond; seconds > 75 {
				t.Errorf("after %d s, recovery read %d s of writes", second, seconds)
			}
			must(t, after.Close(kafka.NoBrokerEpoch))
		}
	})
}

func TestLogsAreRecoveredInParallelWithProgressInTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		m := start(t, disk, "/a", "/b")
		for index := range int32(24) {
			add(t, create(t, m, kafka.TopicPartition{Topic: "t", Partition: index}, firstID), "x")
		}
		survivor := disk.Clone()
		survivor.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpSync && strings.HasSuffix(op.Path, ".log") {
				time.Sleep(3 * time.Second)
			}
			return nil
		})
		s := settings("/a", "/b")
		s.RecoveryThreads = 4
		core, logged := observer.New(zap.InfoLevel)
		after, err := dirs.Claim(survivor, s, zap.New(core))
		must(t, err)
		began := time.Now()
		must(t, after.Load())
		equal(t, "time for 12 logs of 3 s in each directory", time.Since(began), 9*time.Second)
		for _, message := range []string{"recovering logs after an unclean stop", "still recovering logs", "recovered logs"} {
			equal(t, message, logged.FilterMessage(message).Len(), 2)
		}
		survivor.SetHook(nil)
		must(t, after.Close(kafka.NoBrokerEpoch))
	})
}
