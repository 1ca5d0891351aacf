package logstore

import (
	"errors"
	"io"
	"sync"

	"highwater/internal/vfs"
)

// errRetired says that a file has left its log.
var errRetired = errors.New("the file is no longer part of the log")

// HandleCache bounds the files that a node's logs keep open. It closes the
// least recently used first, and exceeds its limit only by files in use.
type HandleCache struct {
	limit int

	mu   sync.Mutex
	open int
	idle file // head of a ring of the open files without users, oldest first
}

// NewHandleCache returns a cache of at most limit files.
func NewHandleCache(limit int) *HandleCache {
	c := &HandleCache{limit: limit}
	c.idle.older, c.idle.newer = &c.idle, &c.idle
	return c
}

// CloseIdle closes every file that is not in use, and returns how many.
func (c *HandleCache) CloseIdle() int {
	var surplus []vfs.File
	c.mu.Lock()
	for c.idle.newer != &c.idle {
		surplus = append(surplus, c.evict(c.idle.newer))
	}
	c.mu.Unlock()
	for _, handle := range surplus {
		closeSurplus(handle)
	}
	return len(surplus)
}

// file is a file that is opened on demand. It stands for the contents, not the
// name: once it is retired its users keep what they have, and the name is free
// for another file.
type file struct {
	env  *Env
	path string

	// Guarded by the cache's mu.
	handle       vfs.File
	users        int
	retired      bool
	older, newer *file
}

// acquire returns a handle that stays open until release.
func (f *file) acquire() (vfs.File, error) {
	if handle, err := f.use(nil); handle != nil || err != nil {
		return handle, err
	}
	opened, err := f.env.FS.Open(f.path)
	if err != nil {
		return nil, err
	}
	// A file is retired before its name is reused, so if it is still in
	// service now, we have opened the right one.
	handle, err := f.use(opened)
	if handle != opened {
		_ = opened.Close() // Nothing was written through it.
	}
	return handle, err
}

// use counts a user of the file's handle, adopting opened if there is none. It
// returns nil if there is neither.
func (f *file) use(opened vfs.File) (vfs.File, error) {
	c := f.env.Handles
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case f.retired:
		return nil, errRetired
	case f.handle == nil && opened == nil:
		return nil, nil
	case f.handle == nil:
		f.handle = opened
		c.open++
	case f.users == 0:
		f.leaveRing()
	}
	f.users++
	return f.handle, nil
}

func (f *file) release() {
	c := f.env.Handles
	c.mu.Lock()
	if f.users--; f.users == 0 {
		f.older, f.newer = c.idle.older, &c.idle
		f.older.newer, f.newer.older = f, f
	}
	var surplus vfs.File
	if f.retired && f.users == 0 {
		surplus = c.evict(f)
	} else if oldest := c.idle.newer; c.open > c.limit && oldest != &c.idle {
		surplus = c.evict(oldest)
	}
	c.mu.Unlock()
	closeSurplus(surplus)
}

// retire closes the file as soon as it has no users, and refuses new ones.
func (f *file) retire() {
	c := f.env.Handles
	c.mu.Lock()
	f.retired = true
	var surplus vfs.File
	if f.handle != nil && f.users == 0 {
		surplus = c.evict(f)
	}
	c.mu.Unlock()
	closeSurplus(surplus)
}

// evict takes an idle file's handle, for the caller to close outside mu.
func (c *HandleCache) evict(f *file) vfs.File {
	handle := f.handle
	f.handle = nil
	f.leaveRing()
	c.open--
	return handle
}

func (f *file) leaveRing() {
	f.older.newer, f.newer.older = f.newer, f.older
	f.older, f.newer = nil, nil
}

func closeSurplus(handle vfs.File) {
	if handle != nil {
		_ = handle.Close() // Durability rests on fsync, which reports lost writes itself.
	}
}

// with runs do on the open file.
func (f *file) with(do func(vfs.File) error) error {
	handle, err := f.acquire()
	if err != nil {
		return err
	}
	defer f.release()
	return do(handle)
}

func (f *file) readAt(dst []byte, at int64) error {
	return f.with(func(handle vfs.File) error { return readFull(handle, dst, at) })
}

func (f *file) writeAt(data []byte, at int64) error {
	return f.with(func(handle vfs.File) error {
		_, err := handle.WriteAt(data, at)
		return err
	})
}

func (f *file) truncate(size int64) error {
	return f.with(func(handle vfs.File) error { return handle.Truncate(size) })
}

func (f *file) sync() error { return f.with(vfs.File.Sync) }

func readFull(handle io.ReaderAt, dst []byte, at int64) error {
	if n, err := handle.ReadAt(dst, at); n < len(dst) {
		return err
	}
	return nil
}
