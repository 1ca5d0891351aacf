package cleaner

import (
	"cmp"
	"math"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
)

// abortWindow is how many offsets' aborted transactions are in memory at once.
const abortWindow = 1 << 16

// aborts tells which batches belong to aborted transactions. It is asked in the
// order of the log, and only below the last stable offset.
type aborts struct {
	between func(from, to kafka.Offset) ([]logstore.Aborted, error)

	end        kafka.Offset // of the window
	byProducer map[int64][]logstore.Aborted
}

// cover reports whether b holds records of an aborted transaction.
func (a *aborts) cover(b record.Batch) (bool, error) {
	if !b.IsTransactional() || b.IsControl() {
		return false, nil
	}
	offset := b.BaseOffset()
	if offset >= a.end {
		if err := a.moveTo(offset); err != nil {
			return false, err
		}
	}
	ahead := a.byProducer[b.ProducerID()]
	for len(ahead) > 0 && ahead[0].Last < offset {
		ahead = ahead[1:]
		a.byProducer[b.ProducerID()] = ahead
	}
	return len(ahead) > 0 && ahead[0].First <= offset, nil
}

func (a *aborts) moveTo(offset kafka.Offset) error {
	end := offset + min(abortWindow, math.MaxInt64-offset)
	found, err := a.between(offset, end)
	if err != nil {
		return err
	}
	slices.SortFunc(found, func(x, y logstore.Aborted) int { return cmp.Compare(x.Last, y.Last) })
	a.end, a.byProducer = end, map[int64][]logstore.Aborted{}
	for _, aborted := range found {
		a.byProducer[aborted.ProducerID] = append(a.byProducer[aborted.ProducerID], aborted)
	}
	return nil
}
