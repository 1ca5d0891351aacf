package logstore

import (
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/record"
)

// Appended says where a leader's batch is.
type Appended struct {
	First, Last kafka.Offset
	// Timestamp is the batch's greatest.
	Timestamp int64
	// Duplicate says that the batch was a retry: the other fields describe the
	// original, and nothing was written.
	Duplicate bool
}

// AppendAsLeader checks the producer's sequence, stamps b in place with its
// offset and epoch, and writes it. b must have passed record.Accept, or be a
// coordinator's own: a transactional batch with base sequence -1, of which only
// the producer's epoch is checked. A plain batch from a producer with an open
// transaction gets INVALID_TXN_STATE.
func (l *Log) AppendAsLeader(b record.Batch, epoch kafka.LeaderEpoch) (Appended, error) {
	return l.appendChecked(b, epoch, func() (producer.Stored, bool, error) { return l.checkProducer(b) })
}

// AppendMarker ends a producer's transaction, if it has one open. bumped says
// that the marker's epoch is above the transaction's, as in version 2 of the
// protocol. An outdated marker gets INVALID_PRODUCER_EPOCH or
// TRANSACTION_COORDINATOR_FENCED. A repeat is written again, except that a
// bumped one is outdated once the producer's next transaction has begun.
func (l *Log) AppendMarker(m record.Marker, bumped bool, epoch kafka.LeaderEpoch) (Appended, error) {
	return l.appendChecked(m.Batch(time.Now().UnixMilli()), epoch, func() (producer.Stored, bool, error) {
		return producer.Stored{}, false, l.producers.CheckMarker(m, bumped)
	})
}

// appendChecked writes b unless check, which runs under writeLock, finds it
// wrong or a duplicate.
func (l *Log) appendChecked(b record.Batch, epoch kafka.LeaderEpoch, check func() (producer.Stored, bool, error)) (Appended, error) {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	end, err := l.endFor(epoch)
	if err != nil {
		return notAppended, err
	}
	original, duplicate, err := check()
	if err != nil {
		return notAppended, err
	}
	if duplicate {
		return duplicateOf(original), nil
	}
	appended := stamp(b, end, epoch)
	if err := l.store(b); err != nil {
		return notAppended, err
	}
	return appended, nil
}

var notAppended = Appended{First: kafka.NoOffset, Last: kafka.NoOffset, Timestamp: kafka.NoTimestamp}

func duplicateOf(original producer.Stored) Appended {
	return Appended{First: original.First, Last: original.Last, Timestamp: original.Timestamp, Duplicate: true}
}

func stamp(b record.Batch, first kafka.Offset, epoch kafka.LeaderEpoch) Appended {
	b.Stamp(first, epoch)
	return Appended{First: first, Last: b.LastOffset(), Timestamp: b.MaxTimestamp()}
}

// endFor returns the offset of a leader's next batch, or why there can be none.
func (l *Log) endFor(epoch kafka.LeaderEpoch) (kafka.Offset, error) {
	end, lastEpoch, err := l.tail()
	if err == nil && epoch < lastEpoch {
		err = errOldEpoch(epoch, lastEpoch)
	}
	return end, err
}

// tail returns what the next batch must follow, or why there can be none.
func (l *Log) tail() (end kafka.Offset, epoch kafka.LeaderEpoch, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bounds.End.Offset, l.lastBatchEpoch, l.err
}

// append stores checked batches, with one write for each segment they go to.
func (l *Log) append(data []byte) error {
	cfg, now := l.Config(), time.Now()
	for len(data) > 0 {
		s := l.active()
		if err := s.prepare(now); err != nil {
			return err
		}
		n := s.room(data, cfg, now)
		if n == 0 {
			if err := l.rollFor(record.Batch(data)); err != nil {
				return err
			}
			continue
		}
		if err := s.write(data[:n]); err != nil {
			return err
		}
		aborted := l.publish(s, data[:n], cfg.IndexIntervalBytes, now)
		if err := ignoreNoSpace(l.appendAborts(s, aborted)); err != nil {
			return err
		}
		if err := ignoreNoSpace(s.flushIndexes(indexBlockSize)); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// publish shows readers the batches that were just written to the end of s.
// It returns the transactions that they abort.
func (l *Log) publish(s *segment, data []byte, indexInterval int, now time.Time) []abort {
	var events []transactionEvent
	start := s.size()
	s.length.Add(int64(len(data)))
	for at := 0; at < len(data); {
		b := record.Batch(data[at:])
		s.index(b, start+Position(at), indexInterval)
		if effect := l.producers.Apply(b[:b.Size()], now.UnixMilli()); effect.Kind != producer.None {
			events = append(events, transactionEvent{effect, s.pointOf(b, start+Position(at)), now})
		}
		at += b.Size()
	}
	l.countProducers()

	l.mu.Lock()
	defer l.mu.Unlock()
	for at := 0; at < len(data); {
		b := record.Batch(data[at:])
		l.recent.add(b, s.base, start+Position(at))
		if l.epochs.assign(b.LeaderEpoch(), b.BaseOffset()) || b.LeaderEpoch() != l.lastBatchEpoch {
			l.lastBatchEpoch, l.epochsChanged = b.LeaderEpoch(), true
		}
		at += b.Size()
		l.bounds.End = Point{Offset: b.LastOffset() + 1, SegmentBase: s.base, Position: start + Position(at)}
	}
	l.lastAppend = now
	l.oweSync(s, now)
	known := len(l.transactions.aborts)
	for _, e := range events {
		l.transactions.apply(e)
	}
	return l.transactions.aborts[known:]
}
