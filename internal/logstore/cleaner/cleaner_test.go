package cleaner

import (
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
	"highwater/internal/topicconfig"
)

// startCleaner returns a function that reads a gauge.
func (r *replica) startCleaner() (gauge func(name string) float64) {
	registry := prometheus.NewPedanticRegistry()
	r.t.Cleanup(Start(r.settings, r.dirs.Logs, zap.NewNop(), registry).Close)
	synctest.Wait()
	return func(name string) float64 {
		families, err := registry.Gather()
		must(r.t, err)
		for _, family := range families {
			if family.GetName() == name {
				return family.GetMetric()[0].GetGauge().GetValue() + family.GetMetric()[0].GetUntyped().GetValue()
			}
		}
		r.t.Fatalf("there is no metric %s", name)
		return 0
	}
}

func elapse(d time.Duration) { time.Sleep(d); synctest.Wait() }

func TestALogIsCleanedWhenItIsDirtyEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplica(t, compacted())
		r.write("a=0", "b=0", "c=0")
		r.seal()
		gauge := r.startCleaner()
		r.write("a=1", "a=2", "a=3")
		r.seal()
		elapse(time.Minute)
		expect(t, "cleaned", r.Cleaned(), 3)
		expect(t, "dirty percent", gauge("kafka_log_logcleanermanager_max_dirty_percent"), 50)
		r.write("a=4")
		r.seal()
		elapse(time.Minute)
		r.want("1:b=0 2:c=0 6:a=4")
	})
}

func TestALogIsLeftAloneWhileItsDiskDoesNotAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplica(t, compacted())
		var hung atomic.Bool
		answering := func() map[kafka.TopicPartition]*logstore.Log {
			if hung.Load() {
				return nil
			}
			return r.dirs.Logs()
		}
		t.Cleanup(Start(r.settings, answering, zap.NewNop(), prometheus.NewRegistry()).Close)
		synctest.Wait()
		hung.Store(true)
		r.write("a=0", "a=1")
		r.seal()
		elapse(time.Minute)
		r.want("0:a=0 1:a=1")
		hung.Store(false)
		elapse(time.Minute)
		r.want("1:a=1")
	})
}

func TestAnIdleLogIsRolledAndCleanedAfterTheMaximumLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplica(t, compacted(func(c *topicconfig.Config) {
			c.MaxCompactionLag, c.MinCleanableRatio, c.DeleteRetention = time.Minute, 1, time.Minute
		}))
		r.write("a=0", "b=0", "a")
		r.startCleaner()
		elapse(59 * time.Second)
		r.want("0:a=0 1:b=0 2:a")
		elapse(3 * time.Second)
		r.want("1:b=0 2:a")
		elapse(time.Minute)
		r.want("1:b=0")
	})
}

func TestAnUncleanableLogStopsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const uncleanable = "kafka_log_logcleanermanager_uncleanable_partitions_count"
		damaged := newReplica(t, compacted())
		sound := damaged.sibling("sound")
		for _, r := range []*replica{damaged, sound} {
			r.write("a=0", "a=1")
			r.seal()
		}
		setValue := func(value string) {
			file, err := damaged.disk.Open(filepath.Join(damaged.Path(), damaged.files(".log")[0]))
			must(t, err)
			defer file.Close()
			_, err = file.WriteAt([]byte(value), damaged.Size()-2)
			must(t, err)
		}
		setValue("x")
		gauge := damaged.startCleaner()
		sound.want("1:a=1")
		expect(t, "uncleanable logs", gauge(uncleanable), 1)
		expect(t, "their bytes", gauge("kafka_log_logcleanermanager_uncleanable_bytes"), float64(damaged.Size()))
		expect(t, "failed directories", len(damaged.dirs.Failed()), 0)

		elapse(2 * retryInterval)
		expect(t, "places of damage", len(damaged.Damage()), 1)
		expect(t, "uncleanable logs later", gauge(uncleanable), 1)

		must(t, damaged.TruncateTo(1))
		damaged.write("a=1")
		damaged.seal()
		elapse(retryInterval + time.Minute)
		damaged.want("1:a=1")
		expect(t, "uncleanable logs after the repair", gauge(uncleanable), 0)
	})
}

func TestTheThreadsTogetherKeepToTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := newReplica(t, compacted())
		second := first.sibling("second")
		for _, r := range []*replica{first, second} {
			for i := range 10 {
				r.write(fmt.Sprint(i, "=0"))
			}
			r.seal()
		}
		// Each log is read twice and written once.
		first.settings.Threads, first.settings.MaxBytesPerSecond = 2, float64(3*(first.Size()+second.Size()))/60
		first.startCleaner()
		elapse(55 * time.Second)
		expect(t, "offsets cleaned early", first.Cleaned()+second.Cleaned(), 0)
		elapse(6 * time.Second)
		expect(t, "offsets cleaned", first.Cleaned()+second.Cleaned(), 20)
	})
}
