// Package diskwatch notices that a directory's disk is full or has stopped
// answering. It stands between the directories and the filesystem, and costs an
// operation a few atomic additions: no lock, no clock and no system call.
//
// It keeps two files in each directory. Neither has a format, and either may be
// removed at any time:
//
//	.highwater-ballast  room that is given back when something else has filled the volume
//	.highwater-probe    synced every few seconds, so that an idle disk shows a hang too
package diskwatch

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"highwater/internal/iolock"
	"highwater/internal/vfs"
	"highwater/internal/watch"
)

// Settings configure a Watch.
type Settings struct {
	Reserve   int64         // bytes of each volume that records leave free; by its size if zero
	HungAfter time.Duration // how long an operation may take
}

// Condition is how a directory is doing.
type Condition struct {
	// Full says that records are refused, and Exhausted that those of
	// coordinators are too.
	Full, Exhausted bool
	Hung            bool
	// Stalled is how long the oldest operation has taken, if a second or more.
	Stalled time.Duration
	// HungFor is how much of that has passed since it was found hung.
	HungFor time.Duration
}

// Watch is a vfs.FS that watches the directories that were added to it.
type Watch struct {
	fs       vfs.FS
	settings Settings
	logger   *zap.Logger
	dirs     []*Dir
	changes  *watch.Value[struct{}]
	patience atomic.Pointer[context.Context]

	// Bytes of records that were let in, and those of them that are written or
	// given up. They are counted for all directories together, since any two may
	// share a volume.
	admitted, settled atomic.Int64
}

// Dir is one watched directory.
type Dir struct {
	watch  *Watch
	path   string
	logger *zap.Logger
	flight flight

	reserve, capacity atomic.Int64
	// ceiling is what admitted will be when the volume has no byte left.
	ceiling   atomic.Int64
	condition atomic.Pointer[Condition]

	ballastLock iolock.Mutex // orders changes to the file, and guards ballastLeft
	ballastLeft int64        // after a release; zero if it is whole or unknown
	hasBallast  atomic.Bool  // all of it

	lastProbe time.Time // Tend's own

	mu        sync.Mutex // orders changes of condition, and guards these
	refusedAt time.Time  // when it became full, or the filesystem last said so
	wanted    int64      // the write that did not fit
	doubted   bool       // the filesystem has refused a write, whatever it calls free
}

// New returns a Watch of no directory.
func New(fsys vfs.FS, s Settings, logger *zap.Logger) *Watch {
	return &Watch{fs: fsys, settings: s, logger: logger, changes: watch.New(struct{}{})}
}

// Add watches the directory at a clean path. It must precede all other use.
func (w *Watch) Add(path string) *Dir {
	d := &Dir{watch: w, path: path, ballastLock: iolock.New(), logger: w.logger.With(zap.String("directory", path))}
	d.ceiling.Store(unmeasured)
	d.condition.Store(&Condition{})
	w.dirs = append(w.dirs, d)
	return d
}

// DirOf returns the innermost directory that holds name, or nil.
func (w *Watch) DirOf(name string) (found *Dir) {
	for _, d := range w.dirs {
		rest, ok := strings.CutPrefix(name, d.path)
		holds := ok && (rest == "" || rest[0] == filepath.Separator) || d.path == "." && filepath.IsLocal(name) || d.path == "/" && ok
		if holds && (found == nil || len(d.path) > len(found.path)) {
			found = d
		}
	}
	return found
}

// NextChange returns a channel that closes when a directory next becomes full,
// exhausted or hung, or ceases to be.
func (w *Watch) NextChange() <-chan struct{} {
	_, next := w.changes.Watch()
	return next
}

// Condition does no I/O and takes no lock.
func (d *Dir) Condition() Condition { return *d.condition.Load() }

// change edits the condition under mu, and announces what matters.
func (d *Dir) change(edit func(*Condition)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.Condition()
	after := before
	edit(&after)
	d.condition.Store(&after)

	switch {
	case after.Full && !before.Full:
		d.logger.Error("a directory is full; refusing writes until there is room", zap.Int64("reserve_bytes", d.reserve.Load()),
			zap.Int64("free_bytes", max(d.free(), 0)), zap.Bool("refused_by_filesystem", d.doubted))
	case before.Full && !after.Full:
		d.logger.Info("a directory has room again; taking writes", zap.Int64("free_bytes", d.free()))
	}
	switch {
	case after.Hung && !before.Hung:
		d.logger.Error("a directory's disk does not answer; giving up its leaderships", zap.Duration("waited", after.Stalled))
	case before.Hung && !after.Hung:
		d.logger.Info("a directory's disk answers again")
	}
	if before.Stalled, before.HungFor = after.Stalled, after.HungFor; before != after {
		d.watch.changes.Store(struct{}{})
	}
}
