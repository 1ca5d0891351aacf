package memfs

import (
	"maps"
	"slices"
	"time"

	"highwater/internal/vfs"
)

// node is a file or a directory, as processes see it and as the disk has it.
type node struct {
	modified  time.Time
	file      *contents  // nil for a directory
	dir       *directory // nil for a file
	allocated int64      // see handle.Allocate
}

func newFile() *node { return &node{modified: time.Now(), file: &contents{}} }

func newDir() *node {
	return &node{modified: time.Now(), dir: &directory{entries: names{}, durable: names{}}}
}

func (n *node) describe(name string) vfs.Entry {
	entry := vfs.Entry{Name: name, IsDir: n.dir != nil, ModTime: n.modified}
	if n.file != nil {
		entry.Size = int64(len(n.file.data))
	}
	return entry
}

// edit makes one atomic change to a directory.
func (n *node) edit(change names) {
	n.modified = time.Now()
	n.dir.entries.apply(change)
	n.dir.unsynced = append(n.dir.unsynced, change)
}

// names maps names to nodes. In a change, a nil node removes the name.
type names map[string]*node

func (n names) apply(change names) {
	for name, child := range change {
		if child == nil {
			delete(n, name)
		} else {
			n[name] = child
		}
	}
}

func (n names) sorted() []string { return slices.Sorted(maps.Keys(n)) }

// directory keeps this true: durable, with unsynced applied, is entries.
type directory struct {
	entries  names
	durable  names
	unsynced []names
	locked   bool
}

func (d *directory) sync() {
	for _, change := range d.unsynced {
		d.durable.apply(change)
	}
	d.unsynced = nil
}

// contents is a file's bytes. Appending and syncing copy nothing, because
// durable shares data's memory until a synced byte is about to change.
type contents struct {
	data     []byte
	durable  []byte
	shared   bool
	shortest int // the least length since the last sync
}

func syncedContents(data []byte) *contents {
	c := &contents{data: data}
	c.sync()
	return c
}

func (c *contents) sync() {
	c.durable, c.shared, c.shortest = c.data, true, len(c.data)
}

func (c *contents) write(p []byte, offset int) {
	c.prepareToChange(offset)
	if end := offset + len(p); end > len(c.data) {
		c.resize(end)
	}
	copy(c.data[offset:], p)
}

func (c *contents) resize(size int) {
	c.prepareToChange(size)
	c.shortest = min(c.shortest, size)
	// Appending a fresh slice would allocate each time under the race detector.
	kept := min(size, len(c.data))
	c.data = slices.Grow(c.data, size-kept)[:size]
	clear(c.data[kept:])
}

func (c *contents) prepareToChange(from int) {
	if c.shared && from < len(c.durable) {
		c.durable, c.shared = slices.Clone(c.durable), false
	}
}
