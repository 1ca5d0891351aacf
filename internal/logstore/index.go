package logstore

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"sort"
	"sync"
	"sync/atomic"

	"highwater/internal/bufpool"
	"highwater/internal/kafka"
)

// Both indexes are arrays of big-endian entries, with offsets relative to the
// segment's base. Each offset is the last of a batch.
//
//	.index      offset int32, position int32    that batch starts there
//	.timeindex  timestamp int64, offset int32   that batch was the first to reach the timestamp
const (
	offsetEntrySize = 8
	timeEntrySize   = 12

	// indexBlockSize is how much of an index is written, or read, at once.
	indexBlockSize = 4096

	// maxUnindexedBytes is the most that an active segment may hold and yet not be
	// blamed for lacking its indexes. One read covers it.
	maxUnindexedBytes = 4096
)

// errBadIndex says that an index disagrees with its .log file.
var errBadIndex = errors.New("the index does not match the log")

// entry is an entry of either index.
type entry struct {
	offset    kafka.Offset
	position  Position // offset index only
	timestamp int64    // time index only
}

// index is a sorted file of entries, and the newest ones, not yet written. It
// has one writer.
type index struct {
	file      file
	base      kafka.Offset
	entrySize int
	// unmade says that there is no file yet. Most logs of a crowded node stay too
	// small for an entry, so a new one gets its indexes when it needs them.
	unmade atomic.Bool

	mu      sync.Mutex
	written int // entries in the file
	pending []byte
	found   int // the place of the entry that the last search found in the file
}

func (x *index) decode(raw []byte) entry {
	if x.entrySize == offsetEntrySize {
		return entry{
			offset:   x.base + kafka.Offset(binary.BigEndian.Uint32(raw)),
			position: Position(binary.BigEndian.Uint32(raw[4:])),
		}
	}
	return entry{
		timestamp: int64(binary.BigEndian.Uint64(raw)),
		offset:    x.base + kafka.Offset(binary.BigEndian.Uint32(raw[8:])),
	}
}

func (x *index) add(e entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.entrySize == offsetEntrySize {
		x.pending = binary.BigEndian.AppendUint32(x.pending, uint32(e.offset-x.base))
		x.pending = binary.BigEndian.AppendUint32(x.pending, uint32(e.position))
	} else {
		x.pending = binary.BigEndian.AppendUint64(x.pending, uint64(e.timestamp))
		x.pending = binary.BigEndian.AppendUint32(x.pending, uint32(e.offset-x.base))
	}
}

// entries returns the number of entries. Only the writer may call it.
func (x *index) entries() int { return x.written + len(x.pending)/x.entrySize }

// flush writes the pending entries if they make at least atLeast bytes.
func (x *index) flush(atLeast int) error {
	if len(x.pending) < atLeast {
		return nil
	}
	if err := x.makeFile(); err != nil {
		return err
	}
	if err := x.file.writeAt(x.pending, int64(x.written*x.entrySize)); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.written, x.pending = x.entries(), x.pending[:0]
	return nil
}

// makeFile creates the file, unless that has been done.
func (x *index) makeFile() error {
	if !x.unmade.Load() {
		return nil
	}
	err := writeFile(x.file.env.FS, x.file.path, nil)
	x.unmade.Store(err != nil)
	return err
}

func (x *index) sync() error {
	if x.unmade.Load() {
		return nil
	}
	return x.file.sync()
}

// freeBuffer gives back the memory of a flushed index.
func (x *index) freeBuffer() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.pending = nil
}

// keep forgets all but the first n entries, which must have been written.
// trimFile then removes the others from the file.
func (x *index) keep(n int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.written, x.pending = n, nil
}

func (x *index) trimFile() error {
	if x.unmade.Load() {
		return nil
	}
	return x.file.truncate(int64(x.written * x.entrySize))
}

// search returns how many leading entries satisfy below, and the last of them.
// Even in a damaged index, that entry does satisfy below.
func (x *index) search(below func(entry) bool) (n int, last entry, err error) {
	x.mu.Lock()
	written, found := x.written, x.found
	n, last = x.searchBlock(x.pending, below)
	x.mu.Unlock()
	if n > 0 || written == 0 {
		return written + n, last, nil
	}

	buffer := bufpool.Get(indexBlockSize)
	defer buffer.Release()
	perBlock := indexBlockSize / x.entrySize
	// A reader that goes through the log wants an entry soon after its last.
	if high := min(found+perBlock, written); found > 0 && found < high {
		n, last, err = x.searchFile(buffer.B, found, high, below)
		if err != nil || found < n && (n < high || high == written) {
			return n, last, err
		}
	}
	low, high := 0, written
	// Others mostly want the tail, so the first probe splits it off.
	for probe := high - perBlock; high-low > perBlock; probe = (low + high) / 2 {
		raw := buffer.B[:x.entrySize]
		if err := x.read(raw, probe); err != nil {
			return 0, entry{}, err
		}
		if below(x.decode(raw)) {
			low = probe
		} else {
			high = probe
		}
	}
	return x.searchFile(buffer.B, low, high, below)
}

// searchFile is search for an answer among the entries from low to high.
func (x *index) searchFile(buffer []byte, low, high int, below func(entry) bool) (n int, last entry, err error) {
	block := buffer[:(high-low)*x.entrySize]
	if err := x.read(block, low); err != nil {
		return 0, entry{}, err
	}
	n, last = x.searchBlock(block, below)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.found = low + n - 1
	return low + n, last, nil
}

func (x *index) searchBlock(block []byte, below func(entry) bool) (n int, last entry) {
	at := func(i int) entry { return x.decode(block[i*x.entrySize:]) }
	if n = sort.Search(len(block)/x.entrySize, func(i int) bool { return !below(at(i)) }); n > 0 {
		last = at(n - 1)
	}
	return n, last
}

func (x *index) read(dst []byte, first int) error {
	err := x.file.readAt(dst, int64(first*x.entrySize))
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return errBadIndex
	}
	return err
}

func anyEntry(entry) bool { return true }

func entriesBelow(offset kafka.Offset) func(entry) bool {
	return func(e entry) bool { return e.offset < offset }
}
