package logstore

import (
	"errors"
	"fmt"
	"io"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

const (
	// maxHoles bounds a segment's holes. The last takes all that is left.
	maxHoles = 256
	// maxUnquestionedBatch is the largest batch that is read into memory on the
	// word of its own header, unless the topic allows larger ones.
	maxUnquestionedBatch = 16 << 20
)

// survey reads every byte of a segment, and maps its holes. It takes no lock,
// changes nothing, and disregards the holes that are already known.
type survey struct {
	segment *segment
	source  io.ReaderAt
	// size is what the file should hold, and stored what it does.
	size, stored Position
	missing      bool

	// end is the offset that the batches must reach. If partial, more may follow,
	// and are not looked at.
	end     kafka.Offset
	partial bool

	// epochs say which epoch each batch within trusted must have. Elsewhere they
	// only tell which of two batches that contradict each other is wrong.
	epochs  epochCache
	trusted span
}

// place is a boundary between batches, and the least that may follow it.
type place struct {
	position Position
	offset   kafka.Offset
	epoch    kafka.LeaderEpoch
}

func (v *survey) scan(from place, readAhead int) scanner {
	return scanner{
		segment: v.segment, source: v.source, readAhead: readAhead, size: min(v.size, v.stored),
		nextPosition: from.position, nextOffset: from.offset, epoch: from.epoch,
	}
}

func (v *survey) run() (holes []hole, err error) {
	from := place{offset: v.segment.base, epoch: kafka.NoEpoch}
	for {
		bad, reason, err := v.walk(from, v.size)
		if err != nil || reason == "" {
			return holes, err
		}
		if n := len(holes); n == 0 || holes[n-1].end < bad.position {
			holes = append(holes, hole{Damage: Damage{Path: v.segment.data.path, Position: bad.position, From: bad.offset, Reason: reason}})
		}
		h := &holes[len(holes)-1]
		h.end, h.To = v.size, max(v.end, h.From)
		if len(holes) == maxHoles {
			return holes, nil
		}
		from = place{bad.position, h.From + 1, bad.epoch}
		next, err := v.resume(from)
		if err != nil || !next.exists() {
			return holes, err
		}
		if h.end, h.To, from.position = next.position, next.first, next.position; h.To >= v.end {
			return holes, nil
		}
	}
}

// walk checks the batches that start below until. It returns the place before
// the first bad one and what is wrong there, or no reason.
func (v *survey) walk(from place, until Position) (bad place, reason string, err error) {
	sc := v.scan(from, int(min(bulkReadAhead, until-from.position)))
	defer sc.close()
	var previous batchInfo
	var beforePrevious place
	for {
		here := place{sc.nextPosition, sc.nextOffset, sc.epoch}
		if v.partial && here.offset >= v.end || here.position >= until && until < v.size {
			return here, "", nil
		}
		if sc.next() && v.admit(&sc, here) {
			previous, beforePrevious = sc.info(), here
			continue
		}
		if sc.err == nil {
			return here, v.shortfall(here), nil
		}
		damage, ok := errors.AsType[*DamageError](sc.err)
		if !ok {
			return here, "", sc.err
		}
		if next, ok := v.headerAt(here.position); ok && previous.exists() && v.outOfLine(beforePrevious, previous, next) {
			return beforePrevious, fmt.Sprintf("a batch of offset %d and epoch %d does not fit between its neighbours", previous.first, previous.epoch), nil
		}
		return here, damage.Reason, nil
	}
}

// admit checks the scanner's batch, which follows before, or sets its err.
func (v *survey) admit(sc *scanner, before place) bool {
	b := sc.info()
	switch want := v.epochs.at(max(b.first, v.trusted.start)); {
	case b.last >= v.end && (!v.partial || b.first > before.offset):
		sc.damaged("a batch has offset %d where %d is next", b.first, before.offset)
	case v.trusted.has(b.last) && b.epoch != want:
		sc.damaged("a batch has epoch %d where the log has epoch %d", b.epoch, want)
	case !v.lengthIsCredible(b):
		sc.damaged("a batch claims %d bytes, and no other follows them", b.size)
	default:
		return sc.whole() != nil
	}
	return false
}

func (v *survey) lengthIsCredible(b batchInfo) bool {
	if b.size <= v.largestBatch() || b.position+Position(b.size) == v.size {
		return true
	}
	_, followed := v.headerAt(b.position + Position(b.size))
	return followed
}

func (v *survey) largestBatch() int {
	return max(maxUnquestionedBatch, v.segment.log.Config().MaxMessageBytes)
}

// outOfLine reports whether next seems wrong only because b, which passed, has
// too great an offset or epoch. No checksum covers those.
func (v *survey) outOfLine(before place, b, next batchInfo) bool {
	if next.first <= b.last {
		return b.first > before.offset && next.first > before.offset+b.last-b.first
	}
	return next.epoch < b.epoch && next.epoch >= before.epoch && v.epochs.at(b.first) != b.epoch
}

// shortfall says what is missing if the file's batches end at last.
func (v *survey) shortfall(last place) string {
	s := v.segment
	switch {
	case last.offset >= v.end:
		return ""
	case v.missing:
		return "the file is missing"
	case !v.partial && last.position == v.size && s.leapsTo(v.end) && (v.size > 0 || !s.marked.Load()):
		return ""
	case v.stored == 0:
		return "the file was emptied or removed"
	default:
		return fmt.Sprintf("the file ends at offset %d, but records up to %d were synced", last.offset, v.end)
	}
}

// headerAt returns the header at a position, if it could be one. A read that
// fails here fails again for whoever goes on.
func (v *survey) headerAt(at Position) (batchInfo, bool) {
	b := make(record.Batch, record.HeaderSize)
	if at+record.HeaderSize > min(v.size, v.stored) {
		return batchInfo{}, false
	}
	if n, _ := v.source.ReadAt(b, int64(at)); n < len(b) || b.CheckHeader() != nil {
		return batchInfo{}, false
	}
	return infoOf(b, at), true
}
