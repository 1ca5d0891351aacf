package logstore

import (
	"highwater/internal/kafka"
	"highwater/internal/record"
)

// resume returns the first sound batch after the bad one at bad, or none.
func (v *survey) resume(bad place) (batchInfo, error) {
	// Mostly the bad batch still knows its own length.
	if b, ok := v.headerAt(bad.position); ok {
		after := place{b.position + Position(b.size), bad.offset, bad.epoch}
		if next, err := v.soundBatchAt(after); err != nil || next.exists() {
			return next, err
		}
	}
	size := min(v.size, v.stored)
	window := make([]byte, min(bulkReadAhead, size))
	for at := bad.position + 1; at+record.HeaderSize <= size; {
		data := window[:min(Position(len(window)), size-at)]
		if n, err := v.source.ReadAt(data, int64(at)); n < len(data) {
			return batchInfo{}, err
		}
		i := 0
		for i+record.HeaderSize <= len(data) {
			b := record.Batch(data[i:])
			if b.Magic() != record.Magic || b.BaseOffset() < bad.offset || b.BaseOffset() > v.end {
				i++
				continue
			}
			next, skip, err := v.runAt(place{at + Position(i), bad.offset, bad.epoch})
			if err != nil || next.exists() {
				return next, err
			}
			i += max(skip, 1)
		}
		at += Position(i)
	}
	return batchInfo{}, nil
}

// runAt returns the batch at a place if it is the log's own, and else how many
// bytes to pass over. A record's value can hold what looks like batches, but
// those end with the batch around them.
func (v *survey) runAt(from place) (first batchInfo, skip int, err error) {
	if first, err = v.soundBatchAt(from); !first.exists() {
		return first, 0, err
	}
	sc := v.scan(from, headerReadAhead)
	defer sc.close()
	for longest := Position(v.segment.log.Config().MaxMessageBytes); sc.next(); {
		if sc.nextPosition-from.position > longest || v.partial && sc.nextOffset == v.end {
			break
		}
	}
	if isDamage(sc.err) {
		return batchInfo{}, int(sc.position - from.position), nil
	}
	return first, 0, sc.err
}

// soundBatchAt returns the batch that may follow a place and starts there, or none.
func (v *survey) soundBatchAt(from place) (batchInfo, error) {
	sc := v.scan(from, headerReadAhead)
	defer sc.close()
	if sc.next() && v.admit(&sc, place{offset: min(sc.header.BaseOffset(), v.end), epoch: kafka.NoEpoch}) {
		return sc.info(), nil
	}
	if isDamage(sc.err) {
		return batchInfo{}, nil
	}
	return batchInfo{}, sc.err
}
