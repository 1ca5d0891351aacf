package memfs

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"

	"highwater/internal/vfs"
)

// handle is an open file. It refers to the node, so it outlives the name.
type handle struct {
	fs     *FS
	node   *node
	name   string
	closed bool
}

func (f *FS) open(n *node, name string) (vfs.File, error) {
	if n.file == nil {
		return nil, syscall.EISDIR
	}
	f.openFiles++
	return &handle{fs: f, node: n, name: name}, nil
}

func (h *handle) do(kind Kind, bytes int, position int64, operation func(*contents)) error {
	return h.fs.do(Op{Kind: kind, Path: h.name, Bytes: bytes}, func() error {
		switch {
		case h.closed:
			return fs.ErrClosed
		case position < 0:
			return syscall.EINVAL
		}
		operation(h.node.file)
		return nil
	})
}

func (h *handle) ReadAt(p []byte, offset int64) (n int, err error) {
	err = h.do(OpRead, len(p), offset, func(c *contents) {
		n = copy(p, c.data[min(int(offset), len(c.data)):])
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (h *handle) WriteAt(p []byte, offset int64) (n int, err error) {
	write := func(c *contents) {
		if n = int(h.fitting(offset, int64(len(p)))); n > 0 {
			c.write(p[:n], int(offset))
			h.node.modified = time.Now()
		}
	}
	err = h.do(OpWrite, len(p), offset, write)
	if torn, ok := errors.AsType[Torn](err); ok {
		h.fs.mu.Lock()
		defer h.fs.mu.Unlock()
		p = p[:min(torn.Bytes, len(p))]
		write(h.node.file)
	}
	if err == nil && n < len(p) {
		err = &fs.PathError{Op: string(OpWrite), Path: h.name, Err: syscall.ENOSPC}
	}
	return n, err
}

func (h *handle) Truncate(size int64) error {
	return h.do(OpTruncate, 0, size, func(c *contents) {
		c.resize(int(size))
		h.node.modified = time.Now()
	})
}

func (h *handle) Sync() error { return h.do(OpSync, 0, 0, (*contents).sync) }

func (h *handle) Size() (size int64, err error) {
	err = h.do(OpStat, 0, 0, func(c *contents) { size = int64(len(c.data)) })
	return size, err
}

func (h *handle) Close() error {
	h.fs.mu.Lock()
	defer h.fs.mu.Unlock()
	if h.closed {
		return &fs.PathError{Op: "close", Path: h.name, Err: fs.ErrClosed}
	}
	h.closed = true
	h.fs.openFiles--
	return nil
}

type dirLock struct {
	fs  *FS
	dir *directory // nil once released
}

func (l *dirLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.dir == nil {
		return fs.ErrClosed
	}
	l.dir.locked, l.dir = false, nil
	return nil
}
