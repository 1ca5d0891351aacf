package logstore

import (
	"errors"
	"slices"

	"highwater/internal/bufpool"
	"highwater/internal/kafka"
	"highwater/internal/record"
)

// Offer is a batch for AppendTogether, and what became of it.
type Offer struct {
	Batch    record.Batch
	Appended Appended
	Err      error
}

// AppendTogether is AppendAsLeader for each offer in turn, but their batches
// share writes. It copies them, so they should be small.
func (l *Log) AppendTogether(offers []Offer, epoch kafka.LeaderEpoch) {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	for len(offers) > 0 {
		n := independent(offers)
		l.appendIndependent(offers[:n], epoch)
		offers = offers[n:]
	}
}

// independent counts the leading offers that can be checked before any of them
// is written: a producer's state changes only when its batch is in the log.
func independent(offers []Offer) int {
	for i := range offers {
		id := offers[i].Batch.ProducerID()
		sameProducer := func(earlier Offer) bool { return earlier.Batch.ProducerID() == id }
		if id > record.NoProducerID && slices.ContainsFunc(offers[:i], sameProducer) {
			return i
		}
	}
	return len(offers)
}

func (l *Log) appendIndependent(offers []Offer, epoch kafka.LeaderEpoch) {
	size := 0
	for _, o := range offers {
		size += len(o.Batch)
	}
	buffer := bufpool.Get(size)
	defer buffer.Release()
	data := buffer.B[:0]

	next, refusal := l.endFor(epoch)
	for i := range offers {
		o := &offers[i]
		if o.Appended, o.Err = notAppended, refusal; refusal != nil {
			continue
		}
		switch original, duplicate, err := l.checkProducer(o.Batch); {
		case err != nil:
			o.Err = err
		case duplicate:
			o.Appended = duplicateOf(original)
		default:
			o.Appended = stamp(o.Batch, next, epoch)
			data, next = append(data, o.Batch...), o.Appended.Last+1
		}
	}
	if len(data) == 0 {
		return
	}
	if err := l.store(data); err != nil {
		// Room may run out after a roll, and what came before that is in the log.
		end := l.Bounds().End.Offset
		for i := range offers {
			o := &offers[i]
			stored := errors.Is(err, ErrNoRoom) && o.Appended.Last < end
			if o.Err == nil && !o.Appended.Duplicate && !stored {
				o.Appended, o.Err = notAppended, err
			}
		}
	}
}
