package dirs_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/vfs/memfs"
)

// The new log is the shorter, so it would pass for damaged by the old one's checkpoints.
func TestAnInstallationThatFailsAtAnyStepLeavesOneWholeLog(t *testing.T) {
	for _, tp := range []kafka.TopicPartition{orders, {Topic: strings.Repeat("x", 249)}} {
		seen := map[string]bool{}
		for step, reached := int32(1), true; reached; step++ {
			synctest.Test(t, func(t *testing.T) {
				disk := memfs.New()
				m := start(t, disk, "/a")
				commit(t, create(t, m, tp, firstID), "old")
				must(t, m.Close(1))
				m = start(t, disk, "/a")
				replacement, err := m.CreateReplacement(tp)
				must(t, err)
				add(t, replacement.Log, "ok")

				var count atomic.Int32
				disk.SetHook(func(op memfs.Op) error {
					if op.Kind.Mutates() && count.Add(1) >= step {
						return syscall.EIO
					}
					return nil
				})
				_, err = replacement.Install()
				synctest.Wait()
				reached = count.Load() >= step
				for _, remains := range []*memfs.FS{disk.Clone(), disk.PowerCut()} {
					log := start(t, remains, "/a").Log(tp)
					synctest.Wait()
					got := letters(t, log)
					if seen[got] = true; got != "ok" && (got != "old" || err == nil) || log.Damage() != nil {
						t.Fatalf("step %d gave %v, and left %q with damage %v", step, err, got, log.Damage())
					}
					equal(t, fmt.Sprint("futures after step ", step), len(pathsEndingIn(t, remains, "-future")), 0)
				}
			})
		}
		equal(t, "outcomes", len(seen), 2)
	}
}
