package record

import (
	"math"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// NoHorizon stands for the delete horizon of a batch that has none.
const NoHorizon int64 = -1

// DeleteHorizon returns the time, in Unix milliseconds, from which compaction
// may drop the batch's tombstones and markers, or NoHorizon.
func (b Batch) DeleteHorizon() int64 {
	if !b.HasDeleteHorizon() {
		return NoHorizon
	}
	return b.BaseTimestamp()
}

// Emptied returns a copy of b's header, as a batch without records. It still
// has b's offsets, epoch, producer, sequences and greatest timestamp.
func (b Batch) Emptied() Batch {
	empty := slices.Clone(b[:HeaderSize])
	empty.setInt16(attributesAt, b.attributes()&^(codecMask|deleteHorizonFlag))
	empty.setInt64(baseTimestampAt, kafka.NoTimestamp)
	empty.setInt32(countAt, 0)
	empty.seal()
	return empty
}

// Rewriter makes batches of some of another's records. It reuses its memory,
// so a result is valid only until the next call.
type Rewriter struct {
	Topic *topicconfig.Config // for its compression levels

	batch   Batch
	scratch []byte
}

// Rewrite returns b with the given delete horizon, and only the records whose
// place in keep is true. They keep their offsets and timestamps, and the batch
// its first and last offset, its producer and its codec.
func (w *Rewriter) Rewrite(b Batch, keep []bool, horizon int64) (Batch, error) {
	w.batch = append(w.batch[:0], b[:HeaderSize]...)
	baseTimestamp, maxTimestamp := horizon, kafka.NoTimestamp
	seen, kept := 0, int32(0)
	err := b.Each(func(r Record) bool {
		if seen++; !keep[seen-1] {
			return true
		}
		if kept++; kept == 1 && horizon == NoHorizon {
			baseTimestamp = r.Timestamp
		}
		maxTimestamp = max(maxTimestamp, r.Timestamp)
		w.scratch = r.appendBody(w.scratch[:0], b.BaseOffset(), baseTimestamp)
		w.batch = appendField(w.batch, w.scratch)
		return true
	})
	if err != nil {
		return nil, err
	}
	if b.Codec() != None && len(w.batch)-HeaderSize > MaxDecompressedSize {
		return nil, errExpansion // Timestamps counted from a horizon take more room.
	}

	attributes := b.attributes() &^ (codecMask | deleteHorizonFlag)
	if horizon != NoHorizon {
		attributes |= deleteHorizonFlag
	}
	w.batch.setInt16(attributesAt, attributes)
	w.batch.setInt64(baseTimestampAt, baseTimestamp)
	w.batch.setInt64(maxTimestampAt, maxTimestamp)
	w.batch.setInt32(countAt, kept)
	w.batch.seal()
	if b.Codec() == None {
		return w.batch, nil
	}
	return w.batch.recompress(b.Codec(), levelFor(b.Codec(), w.Topic), math.MaxInt32, decoding{reach: stored})
}
