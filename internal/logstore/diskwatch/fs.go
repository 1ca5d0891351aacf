package diskwatch

import (
	"io"
	"strings"
	"sync/atomic"
	"syscall"

	"highwater/internal/vfs"
)

// track runs an operation. A nil Dir stands for a path that is not watched.
func (d *Dir) track(operation func() error) error {
	if d != nil {
		defer d.flight.begin().Add(-1)
	}
	return operation()
}

// grow runs an operation that may need room.
func (d *Dir) grow(operation func() error) error {
	if d == nil {
		return operation()
	}
	return d.Insist(operation, d.watch.isPatient)
}

// Create implements vfs.FS.
func (w *Watch) Create(name string) (f vfs.File, err error) {
	d := w.DirOf(name)
	err = d.grow(func() error { f, err = w.fs.Create(name); return err })
	return d.wrap(name, f), err
}

// Open implements vfs.FS.
func (w *Watch) Open(name string) (f vfs.File, err error) {
	d := w.DirOf(name)
	err = d.track(func() error { f, err = w.fs.Open(name); return err })
	return d.wrap(name, f), err
}

// Remove implements vfs.FS.
func (w *Watch) Remove(name string) error {
	return w.DirOf(name).track(func() error { return w.fs.Remove(name) })
}

// RemoveAll implements vfs.FS. It is not timed, since a large log takes long.
func (w *Watch) RemoveAll(name string) error { return w.fs.RemoveAll(name) }

// Rename implements vfs.FS.
func (w *Watch) Rename(from, to string) error {
	return w.DirOf(to).grow(func() error { return w.fs.Rename(from, to) })
}

// MkdirAll implements vfs.FS.
func (w *Watch) MkdirAll(name string) error {
	return w.DirOf(name).grow(func() error { return w.fs.MkdirAll(name) })
}

// List implements vfs.FS.
func (w *Watch) List(dir string) (entries []vfs.Entry, err error) {
	err = w.DirOf(dir).track(func() error { entries, err = w.fs.List(dir); return err })
	return entries, err
}

// Stat implements vfs.FS.
func (w *Watch) Stat(name string) (entry vfs.Entry, err error) {
	err = w.DirOf(name).track(func() error { entry, err = w.fs.Stat(name); return err })
	return entry, err
}

// SyncDir implements vfs.FS.
func (w *Watch) SyncDir(dir string) error {
	return w.DirOf(dir).track(func() error { return w.fs.SyncDir(dir) })
}

// Lock implements vfs.FS.
func (w *Watch) Lock(dir string) (lock io.Closer, err error) {
	err = w.DirOf(dir).track(func() error { lock, err = w.fs.Lock(dir); return err })
	return lock, err
}

// CheckWritable implements vfs.FS.
func (w *Watch) CheckWritable(dir string) error {
	return w.DirOf(dir).track(func() error { return w.fs.CheckWritable(dir) })
}

// Usage implements vfs.FS.
func (w *Watch) Usage(dir string) (total, usable int64, err error) {
	err = w.DirOf(dir).track(func() error { total, usable, err = w.fs.Usage(dir); return err })
	return total, usable, err
}

// file is an open file in a watched directory.
type file struct {
	vfs.File
	dir *Dir
	// holdsRecords keeps the ballast from writes that would only use it up.
	holdsRecords bool
	unsynced     atomic.Int64
}

// sendableFile is a file that sendfile can read.
type sendableFile struct {
	*file
	syscall.Conn
}

func (d *Dir) wrap(name string, opened vfs.File) vfs.File {
	if d == nil || opened == nil {
		return opened
	}
	f := &file{File: opened, dir: d, holdsRecords: strings.HasSuffix(name, ".log") || strings.HasSuffix(name, ".log.cleaned")}
	if conn, ok := opened.(syscall.Conn); ok {
		return sendableFile{f, conn}
	}
	return f
}

func (f *file) ReadAt(p []byte, at int64) (int, error) {
	defer f.dir.flight.begin().Add(-1)
	return f.File.ReadAt(p, at)
}

func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	write := func() error { n, err = f.File.WriteAt(p, at); return err }
	if !f.holdsRecords {
		err = f.dir.grow(write)
	} else if err = f.dir.track(write); vfs.NoSpace(err) {
		f.dir.noteRefusal()
	}
	f.unsynced.Add(int64(n))
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.dir.grow(func() error { return f.File.Truncate(size) })
}

func (f *file) Sync() error {
	bytes := f.unsynced.Swap(0)
	f.dir.flight.syncing.Add(bytes)
	defer f.dir.flight.syncing.Add(-bytes)
	return f.dir.track(f.File.Sync)
}

func (f *file) Size() (int64, error) {
	defer f.dir.flight.begin().Add(-1)
	return f.File.Size()
}
