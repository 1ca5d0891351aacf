package logstore

import (
	"errors"
	"io"
	"io/fs"

	"highwater/internal/bufpool"
	"highwater/internal/kafka"
	"highwater/internal/record"
)

const (
	// headerReadAhead covers one index interval of the default size.
	headerReadAhead = 4096 + record.HeaderSize
	// bulkReadAhead is for scans that read every byte.
	bulkReadAhead = 1 << 20
)

// scanner walks a segment's batches. It checks what the CRC leaves out: that
// lengths fit the file, and that offsets and epochs ascend. It steps over the
// holes that are known.
type scanner struct {
	segment   *segment
	source    io.ReaderAt // nil for the segment's own file
	holes     []hole
	readAhead int
	size      Position

	header   record.Batch // the current batch's; valid until next
	position Position     // of the current batch, or where the scan stopped
	err      error

	nextPosition Position
	nextOffset   kafka.Offset
	epoch        kafka.LeaderEpoch

	buffer   *bufpool.Buffer
	bufferAt Position
}

// scan returns a scanner that stands before the batch at from. The caller
// closes it.
func (s *segment) scan(from Position) scanner {
	return scanner{
		segment: s, holes: s.knownHoles(), readAhead: headerReadAhead, size: s.size(),
		nextPosition: from, nextOffset: s.base, epoch: kafka.NoEpoch,
	}
}

func (sc *scanner) close() { sc.buffer.Release() }

// next moves to the next batch. It returns false at the end, or with err set.
func (sc *scanner) next() bool {
	for len(sc.holes) > 0 && sc.holes[0].Position <= sc.nextPosition {
		sc.nextPosition, sc.holes = max(sc.nextPosition, sc.holes[0].end), sc.holes[1:]
	}
	sc.position = sc.nextPosition
	if sc.err != nil || sc.position >= sc.size {
		return false
	}
	b := record.Batch(sc.read(record.HeaderSize))
	if sc.err != nil {
		return false
	}
	switch err := b.CheckHeader(); {
	case err != nil:
		sc.damaged("%v", err)
	case Position(b.Size()) > sc.size-sc.position:
		sc.damaged("the file ends inside a batch of %d bytes", b.Size())
	case b.BaseOffset() < sc.nextOffset || !sc.segment.canAddress(b):
		sc.damaged("a batch has offset %d where %d is next", b.BaseOffset(), sc.nextOffset)
	case b.LeaderEpoch() < sc.epoch:
		sc.damaged("a batch of epoch %d follows one of epoch %d", b.LeaderEpoch(), sc.epoch)
	default:
		sc.header = b
		sc.nextPosition += Position(b.Size())
		sc.nextOffset, sc.epoch = b.LastOffset()+1, b.LeaderEpoch()
	}
	return sc.err == nil
}

// whole returns the current batch with its CRC checked, or nil with err set.
func (sc *scanner) whole() record.Batch {
	b := record.Batch(sc.read(sc.header.Size()))
	if sc.err != nil {
		return nil
	}
	if err := b.CheckCRC(); err != nil {
		sc.damaged("%v", err)
		return nil
	}
	sc.header = b[:record.HeaderSize]
	return b
}

// read returns n bytes at the current position, or sets err.
func (sc *scanner) read(n int) []byte {
	if sc.buffer != nil {
		if skip := int(sc.position - sc.bufferAt); skip+n <= len(sc.buffer.B) {
			return sc.buffer.B[skip : skip+n]
		}
	}
	sc.buffer.Release()
	limit := sc.size
	if len(sc.holes) > 0 {
		limit = min(limit, sc.holes[0].Position)
	}
	length := max(n, min(sc.readAhead, int(limit-sc.position)))
	sc.buffer, sc.bufferAt = bufpool.Get(length), sc.position
	if sc.source != nil {
		sc.err = readFull(sc.source, sc.buffer.B, int64(sc.position))
	} else {
		sc.err = sc.segment.data.readAt(sc.buffer.B, int64(sc.position))
	}
	if sc.err != nil {
		sc.err = sc.segment.explainRead(sc.position, sc.err)
	}
	return sc.buffer.B[:n]
}

// explainRead turns the error of reading a file that has lost bytes into damage.
func (s *segment) explainRead(at Position, err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return s.damage(at, "the file ends inside a batch")
	case errors.Is(err, fs.ErrNotExist):
		return s.damage(at, "the file is missing")
	default:
		return err
	}
}

func (sc *scanner) damaged(format string, args ...any) {
	sc.err = sc.segment.damage(sc.position, format, args...)
}

// batchInfo is what outlives a scanned header. The zero value is "no batch".
type batchInfo struct {
	first, last kafka.Offset
	epoch       kafka.LeaderEpoch
	timestamp   int64
	position    Position
	size        int
}

func (b batchInfo) exists() bool { return b.size > 0 }

func (sc *scanner) info() batchInfo { return infoOf(sc.header, sc.position) }

func infoOf(b record.Batch, at Position) batchInfo {
	return batchInfo{
		first: b.BaseOffset(), last: b.LastOffset(), epoch: b.LeaderEpoch(),
		timestamp: b.MaxTimestamp(), position: at, size: b.Size(),
	}
}
