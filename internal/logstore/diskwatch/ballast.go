package diskwatch

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

const (
	ballastFile = ".highwater-ballast"
	maxBallast  = 16 << 20
	// headroom is enough for a directory's checkpoints.
	headroom = 64 << 10
	// roomPoll is how often a write that must succeed is tried again.
	roomPoll = 250 * time.Millisecond
)

func (d *Dir) ballastSize() int64 { return max(min(d.reserve.Load()/4, maxBallast), 1) }

func (d *Dir) restoreBallast() error {
	if d.hasBallast.Load() {
		return nil
	}
	size := d.ballastSize()
	d.watch.admitted.Add(size) // Another directory may share the volume.
	err := d.occupy(filepath.Join(d.path, ballastFile), size)
	d.watch.settled.Add(size)
	d.hasBallast.Store(err == nil)
	d.Measure()
	return err
}

// occupy leaves no file unless it succeeds.
func (d *Dir) occupy(path string, size int64) error {
	file, err := d.watch.fs.Create(path)
	if err != nil {
		return err
	}
	if err = errors.Join(vfs.Occupy(file, size), file.Close()); err != nil {
		_ = d.watch.fs.Remove(path) // The next attempt replaces it.
	}
	return err
}

// fits finds out by trying. The file's name is gone before it takes any room.
func (d *Dir) fits(size int64) bool {
	path := filepath.Join(d.path, ballastFile+"."+kafka.NewUUID().String())
	file, err := d.watch.fs.Create(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return d.watch.fs.Remove(path) == nil && vfs.Occupy(file, size) == nil
}

// releaseBallast also finds that of an earlier run.
func (d *Dir) releaseBallast() {
	d.hasBallast.Store(false)
	if d.watch.fs.Remove(filepath.Join(d.path, ballastFile)) == nil {
		d.logger.Warn("the volume has no byte left; released the ballast to make room for metadata")
	}
}

// Insist runs a write that cannot be refused, and is safe to repeat. If it lacks
// room it gets the ballast's, and then waits for more while patient says so.
func (d *Dir) Insist(write func() error, patient func() bool) error {
	for attempt := 0; ; attempt++ {
		err := d.track(write)
		if !vfs.NoSpace(err) || attempt > 0 && !patient() {
			return err
		}
		if attempt == 1 {
			d.logger.Error("waiting for room on the volume; free some")
		}
		if attempt > 0 {
			time.Sleep(roomPoll)
		}
		count := d.flight.begin()
		d.noteRefusal()
		d.releaseBallast()
		count.Add(-1)
	}
}

// WaitForRoom makes every write wait for room instead of failing, until ctx ends.
func (w *Watch) WaitForRoom(ctx context.Context) { w.patience.Store(&ctx) }

func (w *Watch) isPatient() bool {
	ctx := w.patience.Load()
	return ctx != nil && (*ctx).Err() == nil
}
