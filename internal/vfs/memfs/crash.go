package memfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// sectorSize is the unit in which unsynced bytes reach the disk, or do not.
const sectorSize = 512

// Clone returns what kill -9 leaves: a copy of everything, in which unsynced
// data is still unsynced. Like the other copies it has no hook and no locks.
func (f *FS) Clone() *FS {
	return f.copy(func(c *contents) *contents {
		return &contents{data: slices.Clone(c.data), durable: slices.Clone(c.durable), shortest: c.shortest}
	}, nil)
}

// PowerCut returns a copy that lacks all unsynced data and directory changes.
func (f *FS) PowerCut() *FS {
	return f.copy(
		func(c *contents) *contents { return syncedContents(slices.Clone(c.durable)) },
		func(d *directory) names { return d.durable })
}

// PowerCutRandom returns a copy with all that was synced and an arbitrary part
// of the rest: files may end anywhere and have stale or zeroed sectors, and a
// directory may have a later change without an earlier one. One state and one
// seed always give the same copy.
func (f *FS) PowerCutRandom(random *rand.Rand) *FS {
	return f.copy(
		func(c *contents) *contents { return syncedContents(c.tear(random)) },
		func(d *directory) names { return d.tear(random) })
}

func (c *contents) tear(random *rand.Rand) []byte {
	size := c.shortest + random.IntN(max(len(c.data), len(c.durable))-c.shortest+1)
	size = []int{size, size, len(c.data), len(c.durable)}[random.IntN(4)]
	inOrder := random.IntN(2) == 0

	torn := make([]byte, size)
	copy(torn, c.durable)
	for at := 0; at < min(size, len(c.data)); at += sectorSize {
		if inOrder || random.IntN(2) == 0 {
			copy(torn[at:], c.data[at:min(at+sectorSize, len(c.data))])
		}
	}
	return torn
}

// tear drops changes at random, and with each the later ones to the same name.
func (d *directory) tear(random *rand.Rand) names {
	kept, stuck := maps.Clone(d.durable), names{}
	for _, change := range d.unsynced {
		survives := random.IntN(2) == 0
		for name := range change {
			if _, isStuck := stuck[name]; isStuck {
				survives = false
			}
		}
		if survives {
			kept.apply(change)
		} else {
			maps.Copy(stuck, change)
		}
	}
	return kept
}

func (f *FS) copy(file func(*contents) *contents, survivors func(*directory) names) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := copier{file: file, survivors: survivors, copies: map[*node]*node{nil: nil}}
	return &FS{root: c.node(f.root), capacity: f.capacity}
}

// copier copies a tree, each node once however many names lead to it.
type copier struct {
	file      func(*contents) *contents
	survivors func(*directory) names // nil keeps unsynced changes as they are
	copies    map[*node]*node
}

func (c copier) node(n *node) *node {
	if done, ok := c.copies[n]; ok {
		return done
	}
	twin := &node{modified: n.modified, allocated: n.allocated}
	c.copies[n] = twin
	switch {
	case n.file != nil:
		twin.file = c.file(n.file)
	case c.survivors != nil:
		entries := c.names(c.survivors(n.dir))
		twin.dir = &directory{entries: entries, durable: maps.Clone(entries)}
	default:
		twin.dir = &directory{entries: c.names(n.dir.entries), durable: c.names(n.dir.durable)}
		for _, change := range n.dir.unsynced {
			twin.dir.unsynced = append(twin.dir.unsynced, c.names(change))
		}
	}
	return twin
}

func (c copier) names(originals names) names {
	twins := make(names, len(originals))
	for _, name := range originals.sorted() {
		twins[name] = c.node(originals[name])
	}
	return twins
}
