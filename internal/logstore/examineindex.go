package logstore

import (
	"errors"
	"fmt"
	"io/fs"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// claim is an entry of any index: what it says of the batch that ends at offset.
type claim struct {
	offset kafka.Offset
	show   func()
	fits   func(indexed) bool
}

func (s *segment) examineIndex(suffix string, data []byte, to Examiner) error {
	claims, entrySize := s.claimsIn(suffix, data, to)
	offsets := make(map[kafka.Offset]bool)
	for _, c := range claims {
		offsets[c.offset] = true
	}
	batches, whole, err := s.batchesEndingAt(offsets, to)
	if err != nil {
		return err
	}
	for i, c := range claims {
		c.show()
		at := Position(i * entrySize)
		switch batch, found := batches[c.offset]; {
		case i > 0 && c.offset <= claims[i-1].offset:
			to.Damage(at, fmt.Sprintf("offset %d follows offset %d", c.offset, claims[i-1].offset))
		case !found && whole:
			to.Damage(at, fmt.Sprintf("no batch of the segment ends at offset %d", c.offset))
		case found && !c.fits(batch):
			to.Damage(at, fmt.Sprintf("the entry does not match the batch that ends at offset %d", c.offset))
		}
	}
	if read := len(claims) * entrySize; read < len(data) {
		to.Damage(Position(read), fmt.Sprintf("the last %d bytes do not begin with a sound entry", len(data)-read))
	}
	return nil
}

func (s *segment) claimsIn(suffix string, data []byte, to Examiner) (claims []claim, entrySize int) {
	if suffix == abortIndexSuffix {
		for i, a := range abortList(nil).decode(data, span{s.base, endOfTime}) {
			show := func() { to.AbortEntry(Position(i*abortEntrySize), a.Aborted, a.stable) }
			claims = append(claims, claim{a.Last, show, func(b indexed) bool { return b.aborts == a.ProducerID && a.First <= a.Last }})
		}
		return claims, abortEntrySize
	}
	x := &s.offsets
	if suffix == timeIndexSuffix {
		x = &s.times
	}
	for at := 0; at+x.entrySize <= len(data); at += x.entrySize {
		e := x.decode(data[at:])
		c := claim{e.offset, func() { to.OffsetEntry(Position(at), e.offset, e.position) }, func(b indexed) bool { return b.position == e.position }}
		if x == &s.times {
			c = claim{e.offset, func() { to.TimeEntry(Position(at), e.offset, e.timestamp) }, func(b indexed) bool { return b.timestamp == e.timestamp }}
		}
		claims = append(claims, c)
	}
	return claims, x.entrySize
}

// indexed is what an index may say of a batch.
type indexed struct {
	position  Position
	timestamp int64
	aborts    int64 // the producer whose abort marker it is, or else NoProducerID
}

// batchesEndingAt returns the sound batches that end at the offsets, or nil if
// there is no segment to ask. If whole is false, others may be lost to damage.
func (s *segment) batchesEndingAt(offsets map[kafka.Offset]bool, to Examiner) (found map[kafka.Offset]indexed, whole bool, err error) {
	found, whole = make(map[kafka.Offset]indexed), true
	err = s.examine(func(at Position, b record.Batch) {
		if !offsets[b.LastOffset()] {
			return
		}
		batch := indexed{at, b.MaxTimestamp(), record.NoProducerID}
		if marker, ok := b.Marker(); ok && !marker.Commit {
			batch.aborts = marker.ProducerID
		}
		found[b.LastOffset()] = batch
	}, func(Position, string) { whole = false }, to.Err)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return found, whole, err
}
