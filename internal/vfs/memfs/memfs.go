// Package memfs is a filesystem in memory, for tests, that knows what a power
// cut would take.
//
// A file's contents are durable only once the file is synced, and a name only
// once its directory is. A rename within a directory is atomic; each half of a
// rename between two becomes durable with its own directory. Relative paths
// start at the root, which always exists.
package memfs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	"highwater/internal/vfs"
)

// FS is a vfs.FS. It is safe for concurrent use.
type FS struct {
	mu        sync.Mutex // guards these fields, every node and every handle
	root      *node
	hook      func(Op) error
	thawed    chan struct{} // nil unless frozen
	openFiles int
	capacity  int64 // zero for no limit
}

// New returns an empty filesystem.
func New() *FS { return &FS{root: newDir()} }

// OpenFiles returns the number of files opened and not yet closed.
func (f *FS) OpenFiles() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.openFiles
}

// Create implements vfs.FS.
func (f *FS) Create(name string) (file vfs.File, err error) {
	err = f.do(Op{Kind: OpCreate, Path: name}, func() error {
		parent, base, err := f.findParent(name)
		if err != nil {
			return err
		}
		if parent.dir.entries[base] == nil {
			parent.edit(names{base: newFile()})
		}
		found := parent.dir.entries[base]
		if file, err = f.open(found, name); err == nil {
			found.file.resize(0)
			found.modified, found.allocated = time.Now(), 0
		}
		return err
	})
	return file, err
}

// Open implements vfs.FS.
func (f *FS) Open(name string) (file vfs.File, err error) {
	err = f.withNode(OpOpen, name, func(found *node) error {
		file, err = f.open(found, name)
		return err
	})
	return file, err
}

// Remove implements vfs.FS.
func (f *FS) Remove(name string) error {
	return f.withNode(OpRemove, name, func(found *node) error {
		if found.dir != nil && len(found.dir.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		return f.unlink(name)
	})
}

// RemoveAll implements vfs.FS. As on a real disk it takes one step per entry,
// so a failure or a crash can leave a part of the tree.
func (f *FS) RemoveAll(name string) error {
	var children []string
	f.mu.Lock()
	found, err := f.find(name)
	if err == nil && found.dir != nil {
		children = found.dir.entries.sorted()
	}
	f.mu.Unlock()

	for _, child := range children {
		if err := f.RemoveAll(path.Join(name, child)); err != nil {
			return err
		}
	}
	if err := f.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.do(Op{Kind: OpRename, Path: from, To: to}, func() error {
		source, oldName, err := f.findParent(from)
		if err != nil {
			return err
		}
		target, newName, err := f.findParent(to)
		if err != nil {
			return err
		}
		moved, replaced := source.dir.entries[oldName], target.dir.entries[newName]
		switch {
		case moved == nil:
			return syscall.ENOENT
		case replaced != nil && replaced.dir != nil:
			return syscall.EEXIST
		case strings.HasPrefix(absolute(to), absolute(from)+"/"):
			return syscall.EINVAL
		case replaced != nil && moved.dir != nil:
			return syscall.ENOTDIR
		case source != target:
			source.edit(names{oldName: nil})
			target.edit(names{newName: moved})
		case oldName != newName:
			source.edit(names{oldName: nil, newName: moved})
		}
		return nil
	})
}

// MkdirAll implements vfs.FS.
func (f *FS) MkdirAll(name string) error {
	return f.do(Op{Kind: OpMkdir, Path: name}, func() error {
		at := f.root
		for _, part := range split(name) {
			if at.dir.entries[part] == nil {
				at.edit(names{part: newDir()})
			}
			if at = at.dir.entries[part]; at.dir == nil {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

// List implements vfs.FS.
func (f *FS) List(dir string) (entries []vfs.Entry, err error) {
	err = f.withDir(OpList, dir, func(found *directory) error {
		for _, name := range found.entries.sorted() {
			entries = append(entries, found.entries[name].describe(name))
		}
		return nil
	})
	return entries, err
}

// Stat implements vfs.FS.
func (f *FS) Stat(name string) (entry vfs.Entry, err error) {
	err = f.withNode(OpStat, name, func(found *node) error {
		entry = found.describe(path.Base(name))
		return nil
	})
	return entry, err
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error {
	return f.withDir(OpSyncDir, dir, func(found *directory) error {
		found.sync()
		return nil
	})
}

// Lock implements vfs.FS.
func (f *FS) Lock(dir string) (lock io.Closer, err error) {
	err = f.withDir(OpLock, dir, func(found *directory) error {
		if found.locked {
			return vfs.ErrLocked
		}
		found.locked = true
		lock = &dirLock{fs: f, dir: found}
		return nil
	})
	return lock, err
}

// CheckWritable implements vfs.FS. Only a hook can deny permission.
func (f *FS) CheckWritable(dir string) error {
	return f.withDir(OpCheckWritable, dir, func(*directory) error { return nil })
}

// Usage implements vfs.FS.
func (f *FS) Usage(dir string) (total, usable int64, err error) {
	err = f.withNode(OpStat, dir, func(*node) error {
		total, usable = f.usage()
		return nil
	})
	return total, usable, err
}
