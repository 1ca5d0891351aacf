// Package vfs is the one way in which logs reach the disk, so that tests can
// put a filesystem in its place that fails, stalls and loses power.
//
// It promises no more than POSIX does. A file's contents are durable once the
// file is synced, and its name once its directory is; neither implies the other.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"time"
)

// ErrLocked says that someone else holds a directory's lock.
var ErrLocked = errors.New("locked by another process")

// FS is a filesystem. Its errors name the path, and match fs.ErrNotExist and
// its kin as those of package os do.
type FS interface {
	// Create opens a file for reading and writing, creating or emptying it.
	Create(name string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(name string) (File, error)
	// Remove removes a file or an empty directory.
	Remove(name string) error
	// RemoveAll removes name and all below it. A missing name is no error.
	RemoveAll(name string) error
	// Rename moves a file or a directory. It replaces a file, never a directory.
	Rename(from, to string) error
	// MkdirAll makes a directory and whichever of its parents are missing.
	MkdirAll(name string) error
	// List returns a directory's entries, sorted by name.
	List(dir string) ([]Entry, error)
	// Stat describes a file or a directory.
	Stat(name string) (Entry, error)
	// SyncDir makes a directory's entries durable.
	SyncDir(dir string) error
	// Lock takes a directory's exclusive lock, or fails with ErrLocked. It
	// creates no file, and the lock ends with the process.
	Lock(dir string) (io.Closer, error)
	// CheckWritable says why this process may not create files in dir, if it
	// may not. It changes nothing.
	CheckWritable(dir string) error
	// Usage returns the size in bytes of the volume that holds dir, and how
	// much of it this process may still fill.
	Usage(dir string) (total, usable int64, err error)
}

// Entry describes a file or a directory.
type Entry struct {
	Name    string // without its directory
	Size    int64  // zero for a directory
	IsDir   bool
	ModTime time.Time
}

// File is an open file. It has no position, is safe for concurrent use, and
// goes on working after its name has been removed or changed.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Truncate cuts the file to size, or extends it with zeros.
	Truncate(size int64) error
	// Sync makes the file's contents and size durable, whichever handle wrote them.
	Sync() error
	// Size returns the file's length in bytes.
	Size() (int64, error)
}

// TempSuffix ends the name of the file that ReplaceFile writes first. A crash
// may leave one behind; the next ReplaceFile reuses it.
const TempSuffix = ".tmp"

// ReadFile returns all of a file.
func ReadFile(fsys FS, name string) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	return data, nil
}

// SyncFile makes the contents of an existing file durable.
func SyncFile(fsys FS, name string) error {
	file, err := fsys.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// ReplaceFile durably gives name the contents data. After a crash the file is
// as it was or as asked, never in between. Calls for one name must not overlap.
func ReplaceFile(fsys FS, name string, data []byte) error {
	if err := SwapFile(fsys, name, data); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// SwapFile is ReplaceFile without the last step, so that several files can
// share one SyncDir. Until then a power cut may bring the old contents back.
func SwapFile(fsys FS, name string, data []byte) error {
	file, err := fsys.Create(name + TempSuffix)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return fsys.Rename(name+TempSuffix, name)
}

// EnsureDir is MkdirAll, and makes the name of each directory that it creates
// durable.
func EnsureDir(fsys FS, dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := fsys.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return fsys.MkdirAll(dir) // Fails unless dir is a directory.
	}
	if err := EnsureDir(fsys, parent); err != nil {
		return err
	}
	if err := fsys.MkdirAll(dir); err != nil {
		return err
	}
	return fsys.SyncDir(parent)
}
