package capacity

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"testing/fstest"
	"time"
)

func TestTheContainersMemoryIsFound(t *testing.T) {
	const v1 = "5:devices:/docker/a\n4:memory:/docker/a\n0::/\n"
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   int64
	}{
		"no control groups":        {},
		"v2, in a namespace":       {"0::/\n", map[string]string{"memory.max": "536870912\n"}, 512 << 20},
		"v2, unlimited":            {"0::/\n", map[string]string{"memory.max": "max\n"}, 0},
		"v2, a tighter parent":     {"0::/pod/box\n", map[string]string{"pod/box/memory.max": "900\n", "pod/memory.max": "700\n"}, 700},
		"v2, systemd's MemoryHigh": {"0::/a.service\n", map[string]string{"a.service/memory.max": "max\n", "a.service/memory.high": "800\n"}, 800},
		"v1, on the host":          {v1, map[string]string{"memory/docker/a/memory.limit_in_bytes": "600\n"}, 600},
		"v1, mounted at the top":   {v1, map[string]string{"memory/memory.limit_in_bytes": "500\n"}, 500},
		"v1, unlimited":            {v1, map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712\n"}, 0},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for file, text := range c.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := containerMemory(root); got != c.want {
			t.Errorf("%s: found %d, want %d", name, got, c.want)
		}
	}
}

func TestGOMEMLIMITWinsAndBudgetsShrinkToIt(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "1TiB")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 40)) // The runtime reads it only at the start.
	l := Adopt()
	if l.HeapBytes != 1<<40 || l.Files == 0 {
		t.Fatalf("the limits are %+v", l)
	}
	if small, large := l.Fit(100, 4), l.Fit(1<<50, 4); small != 100 || large != 1<<38 {
		t.Errorf("budgets of %d and %d", small, large)
	}
}

func TestOnlyTheBudgetsGetLessSlackThanUsual(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, 48 << 20: 100, 96 << 20: 50, 192 << 20: 25, 288 << 20: 50, 14400 << 20: 99} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d MiB live, GOGC is %d, want %d", live>>20, got, want)
		}
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	await := func(wanted func(percent uint64) bool) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for began := time.Now(); time.Since(began) < time.Minute; runtime.GC() {
			if metrics.Read(percent); wanted(percent[0].Value.Uint64()) {
				return
			}
		}
		t.Fatalf("GOGC stays at %d", percent[0].Value.Uint64())
	}
	startPacing()
	held := make([]byte, 2*leastSlack)
	await(func(percent uint64) bool { return percent <= 50 })
	runtime.KeepAlive(held)
	await(func(percent uint64) bool { return percent == 100 })
}
