package logstore

import (
	"slices"
	"sort"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
)

// transactions is what readers must know of a log's transactions. It does no I/O.
type transactions struct {
	open   []openTransaction  // by first offset
	ended  []endedTransaction // by marker, until the high watermark passes it
	aborts abortList
}

type openTransaction struct {
	first Point
	began time.Time
}

// endedTransaction still holds readers back: an election could undo its marker.
type endedTransaction struct {
	marker kafka.Offset
	stable Point // the start of the first transaction that was open before the marker
}

// transactionEvent is a batch that began or ended a transaction.
type transactionEvent struct {
	producer.Effect
	at   Point
	time time.Time
}

// apply takes events in the order of the log.
func (t *transactions) apply(e transactionEvent) {
	if e.Kind == producer.Began {
		t.open = append(t.open, openTransaction{e.at, e.time})
		return
	}
	marker := e.at.Offset
	t.ended = append(t.ended, endedTransaction{marker, t.open[0].first})
	i := sort.Search(len(t.open), func(i int) bool { return t.open[i].first.Offset >= e.First })
	t.open = slices.Delete(t.open, i, i+1)
	if e.Kind == producer.Aborted {
		stable := marker + 1
		if len(t.open) > 0 {
			stable = t.open[0].first.Offset
		}
		t.aborts = append(t.aborts, abort{Aborted{e.ProducerID, e.First, marker}, stable})
	}
}

// settle forgets the markers below the high watermark.
func (t *transactions) settle(highWatermark kafka.Offset) {
	for len(t.ended) > 0 && t.ended[0].marker < highWatermark {
		t.ended = t.ended[1:]
	}
}

// lastStable takes the high watermark at which t was settled.
func (t *transactions) lastStable(highWatermark Point) Point {
	held := highWatermark
	if len(t.ended) > 0 {
		held = t.ended[0].stable
	} else if len(t.open) > 0 {
		held = t.open[0].first
	}
	if held.Offset < highWatermark.Offset {
		return held
	}
	return highWatermark
}

// ProducerInfo describes a producer that the log remembers.
type ProducerInfo = producer.Info

// Producers returns the log's producers, by ascending id. It may wait for a write.
func (l *Log) Producers() []ProducerInfo {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	return l.producers.Describe()
}

// KnowsProducer reports whether the log remembers a producer. It may wait for a write.
func (l *Log) KnowsProducer(producerID int64) bool {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	return l.producers.Knows(producerID)
}

// CoordinatorEpoch returns that of a producer's last marker, or NoEpoch. It may
// wait for a write.
func (l *Log) CoordinatorEpoch(producerID int64) kafka.LeaderEpoch {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	return kafka.LeaderEpoch(l.producers.CoordinatorEpoch(producerID))
}

// InTransaction reports whether a producer has a transaction open here, in that
// epoch. It may wait for a write.
func (l *Log) InTransaction(producerID int64, epoch int16) bool {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	return l.producers.InTransaction(producerID, epoch)
}

// OldestTransaction returns when the first open transaction reached this log or,
// after a restart or a truncation, a timestamp of its. It never waits for I/O.
func (l *Log) OldestTransaction() (began time.Time, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.transactions.open) == 0 {
		return time.Time{}, false
	}
	return l.transactions.open[0].began, true
}
