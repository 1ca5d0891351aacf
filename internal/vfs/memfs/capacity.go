package memfs

import (
	"cmp"
	"syscall"
)

const defaultCapacity = 1 << 40

// SetCapacity gives the volume a size in bytes, which its copies inherit. A write
// that passes it stores what fits, and fails with ENOSPC. Only the contents of
// files that have a name take room.
func (f *FS) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = bytes
}

func (f *FS) usage() (total, usable int64) {
	total = cmp.Or(f.capacity, defaultCapacity)
	return total, max(total-bytesUnder(f.root), 0)
}

func bytesUnder(n *node) (total int64) {
	if n.file != nil {
		return n.footprint()
	}
	for _, child := range n.dir.entries {
		total += bytesUnder(child)
	}
	return total
}

func (n *node) footprint() int64 { return max(int64(len(n.file.data)), n.allocated) }

// fitting returns how many of length bytes at offset there is room for.
func (h *handle) fitting(offset, length int64) int64 {
	if h.fs.capacity == 0 {
		return length
	}
	_, usable := h.fs.usage()
	return max(min(length, h.node.footprint()+usable-offset), 0)
}

// Allocate implements vfs.Allocator. The room costs no memory, and is not part
// of the file's size.
func (h *handle) Allocate(size int64) error {
	return h.fs.do(Op{Kind: OpWrite, Path: h.name, Bytes: int(size)}, func() error {
		if h.fitting(0, size) < size {
			return syscall.ENOSPC
		}
		h.node.allocated = max(h.node.allocated, size)
		return nil
	})
}
