package diskwatch

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"

	"highwater/internal/vfs"
)

const (
	// TickInterval is how often Tick must be called.
	TickInterval = 250 * time.Millisecond
	// minStall is the least delay that is reported.
	minStall = time.Second
	// slowestDisk is the bytes a second that a disk must sync not to pass for hung.
	slowestDisk = 16 << 20
	// probesPerTimeout bounds how much later a hang shows on an idle disk.
	probesPerTimeout = 5

	probeFile = ".highwater-probe"
)

// flight counts the operations in progress, in two generations. New ones join
// the young generation, and the two change places whenever the old one is empty.
// So whatever is in the old one has taken at least the time since.
type flight struct {
	counts  [2]atomic.Int64
	young   atomic.Uint32
	syncing atomic.Int64 // bytes that the syncs in progress have to write

	// These are tick's own. Time is counted in ticks, so that a process that was
	// paused does not blame its disk.
	age       time.Duration
	allowance time.Duration
}

// begin returns the count from which to subtract one at the end.
func (f *flight) begin() *atomic.Int64 {
	count := &f.counts[f.young.Load()]
	count.Add(1)
	return count
}

// tick returns how long the oldest operation has taken at least, and how much
// of that is excused, because anything may have queued behind a large sync.
func (f *flight) tick() (age, allowance time.Duration) {
	if old := 1 - f.young.Load(); f.counts[old].Load() == 0 {
		f.young.Store(old)
		f.age, f.allowance = 0, 0
	} else {
		f.age += TickInterval
	}
	f.allowance = max(f.allowance, time.Duration(f.syncing.Load()/slowestDisk)*time.Second)
	return f.age, f.allowance
}

// Tick judges the operations in progress. It does no I/O.
func (w *Watch) Tick() {
	for _, d := range w.dirs {
		age, allowance := d.flight.tick()
		hung := age-allowance >= w.settings.HungAfter
		if age < minStall && !hung {
			age = 0
		}
		if before := d.Condition(); age != before.Stalled {
			d.change(func(c *Condition) {
				c.Stalled, c.Hung, c.HungFor = age, hung || c.Hung && age > 0, max(age-allowance-w.settings.HungAfter, 0)
			})
		}
	}
}

// probe makes the disk itself answer, where a read would be served from memory.
func (d *Dir) probe(now time.Time) error {
	if now.Sub(d.lastProbe) < d.watch.settings.HungAfter/probesPerTimeout {
		return nil
	}
	d.lastProbe = now
	path := filepath.Join(d.path, probeFile)
	file, err := d.watch.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = d.watch.fs.Create(path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt([]byte{'\n'}, 0); err != nil {
		return err
	}
	if err := file.Sync(); !vfs.MeansNoSpace(err) {
		return err
	}
	return nil // The byte that was lost is nobody's.
}

// Tend measures the volume, looks after the ballast and probes the disk. One
// goroutine calls it, every few seconds. Its error is never a lack of room.
func (d *Dir) Tend() error {
	defer d.flight.begin().Add(-1)
	now := time.Now()
	for _, step := range []func(time.Time) error{d.reviewSpace, d.probe} {
		if err := step(now); err != nil && !vfs.NoSpace(err) {
			return err
		}
	}
	return nil
}
