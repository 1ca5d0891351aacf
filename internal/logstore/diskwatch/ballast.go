package diskwatch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"go.uber.org/zap"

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
	d.ballastLock.Lock()
	defer d.ballastLock.Unlock()
	if d.hasBallast.Load() {
		return nil
	}
	size := d.ballastSize()
	d.watch.admitted.Add(size) // Another directory may share the volume.
	err := d.occupy(filepath.Join(d.path, ballastFile), size)
	d.watch.settled.Add(size)
	d.hasBallast.Store(err == nil)
	d.ballastLeft = 0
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

// releaseBallast gives back half of what is left, be it from an earlier run, and
// reports whether there was any. Whatever filled the volume may take that too,
// and then the other half is still there for the next need.
func (d *Dir) releaseBallast() bool {
	defer d.flight.begin().Add(-1)
	d.noteRefusal()
	d.ballastLock.Lock()
	defer d.ballastLock.Unlock()
	d.hasBallast.Store(false)
	path := filepath.Join(d.path, ballastFile)
	if d.watch.fs.Remove(path) != nil {
		return false
	}
	d.Measure()
	d.ballastLeft = min(cmp.Or(d.ballastLeft, d.ballastSize()), d.free()) / 2
	if d.ballastLeft < headroom || d.occupy(path, d.ballastLeft) != nil {
		d.ballastLeft = 0
	}
	d.Measure()
	d.logger.Warn("the volume has no byte left; released ballast to make room for metadata", zap.Int64("ballast_bytes", d.ballastLeft))
	return true
}

// Insist runs a write that cannot be refused, and is safe to repeat. If it lacks
// room it gets the ballast's, and then waits for more while patient says so.
func (d *Dir) Insist(write func() error, patient func() bool) error {
	for waited := false; ; {
		err := d.track(write)
		switch {
		case !vfs.NoSpace(err):
			return err
		case d.releaseBallast():
			continue
		case !patient():
			return err
		case !waited:
			d.logger.Error("waiting for room on the volume; free some")
			waited = true
		}
		time.Sleep(roomPoll)
	}
}

// WaitForRoom makes every write wait for room instead of failing, until ctx ends.
func (w *Watch) WaitForRoom(ctx context.Context) { w.patience.Store(&ctx) }

func (w *Watch) isPatient() bool {
	ctx := w.patience.Load()
	return ctx != nil && (*ctx).Err() == nil
}
