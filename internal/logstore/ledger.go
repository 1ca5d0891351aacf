package logstore

import (
	"cmp"
	"slices"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/record"
)

// ledger is a log's producers and transactions at some offset, worked out from
// a snapshot and the batches after it. Everything in this file needs writeLock.
type ledger struct {
	producers    producer.State
	transactions transactions
	replayedFrom kafka.Offset
}

// loadLedger is for Open. Snapshots beyond the log's end must have been removed.
func (l *Log) loadLedger() error {
	loaded, err := l.ledgerAt(l.segments, l.bounds.End.Offset, l.storedAborts)
	if err != nil {
		return err
	}
	l.adoptLedger(loaded)
	if err := l.saveAborts(l.segments); err != nil || !l.sealsChanged {
		return err
	}
	return l.reseal(loaded.replayedFrom) // Or the next crash would cost another rebuild.
}

// adoptLedger also needs mu.
func (l *Log) adoptLedger(g ledger) {
	l.producers, l.transactions = g.producers, g.transactions
	l.countProducers()
	l.setHighWatermark(l.bounds.HighWatermark)
}

// ledgerAt works out the ledger of the segments, were they to stop at end.
func (l *Log) ledgerAt(segments []*segment, end kafka.Offset, abortsBefore func(snapshot) (abortList, error)) (ledger, error) {
	from, err := l.newestSnapshot(end)
	if err != nil {
		return ledger{}, err
	}
	g := ledger{producers: from.producers, transactions: transactions{ended: from.ended}, replayedFrom: from.offset}
	if g.transactions.aborts, err = abortsBefore(from); err != nil {
		return ledger{}, err
	}
	highWatermark := l.Bounds().HighWatermark.Offset
	g.transactions.settle(highWatermark)
	if err := g.locateTransactions(segments); err != nil {
		return ledger{}, err
	}
	err = g.replay(segments, span{from.offset, end}, highWatermark)
	return g, err
}

// locateTransactions finds the points of what a snapshot knows by offset.
func (g *ledger) locateTransactions(segments []*segment) error {
	t := &g.transactions
	if g.producers.OpenTransactions() > 0 {
		for _, p := range g.producers.Describe() {
			if p.TransactionStart != kafka.NoOffset {
				t.open = append(t.open, openTransaction{Point{Offset: p.TransactionStart}, pastTime(p.LastTimestamp)})
			}
		}
	}
	slices.SortFunc(t.open, func(a, b openTransaction) int { return cmp.Compare(a.first.Offset, b.first.Offset) })

	var points []*Point
	for i := range t.open {
		points = append(points, &t.open[i].first)
	}
	for i := range t.ended {
		points = append(points, &t.ended[i].stable)
	}
	for _, p := range points {
		s := segments[segmentFor(segments, p.Offset)]
		found, err := s.seek(p.Offset)
		if err != nil {
			return err
		}
		p.SegmentBase, p.Position = s.base, found.position
	}
	return nil
}

// pastTime returns a producer's timestamp if it is plausible, or else the present.
func pastTime(timestamp int64) time.Time {
	if now := time.Now(); timestamp < 0 || timestamp > now.UnixMilli() {
		return now
	}
	return time.UnixMilli(timestamp)
}

func (g *ledger) replay(segments []*segment, within span, highWatermark kafka.Offset) error {
	lost := lostAborts(segments, within)
	err := replay(segments, within, func(sc *scanner) {
		b := sc.header
		lost = g.abortBelow(b.BaseOffset(), lost)
		if b.IsControl() {
			if b = sc.whole(); b == nil {
				return
			}
		}
		if effect := g.producers.Apply(b, kafka.NoTimestamp); effect.Kind != producer.None {
			g.transactions.apply(transactionEvent{effect, sc.segment.pointOf(b, sc.position), pastTime(b.MaxTimestamp())})
			g.transactions.settle(highWatermark)
		}
	})
	g.abortBelow(within.limit, lost)
	g.transactions.settle(highWatermark)
	return err
}

// lostAborts returns the aborts of a span whose markers lie in holes.
func lostAborts(segments []*segment, within span) (lost abortList) {
	for _, s := range segments {
		for _, h := range s.knownHoles() {
			lost = append(lost, h.aborts.markedIn(within)...)
		}
	}
	return lost
}

// abortBelow does what the lost markers below an offset did, and returns the others.
func (g *ledger) abortBelow(offset kafka.Offset, lost abortList) abortList {
	for ; len(lost) > 0 && lost[0].Last < offset; lost = lost[1:] {
		a, producers := lost[0], g.producers.Describe()
		i := slices.IndexFunc(producers, func(p producer.Info) bool { return p.ID == a.ProducerID })
		if i < 0 || producers[i].TransactionStart == kafka.NoOffset {
			g.transactions.aborts = append(g.transactions.aborts, a) // Its records are lost too.
			continue
		}
		p := producers[i]
		b := record.Marker{ProducerID: p.ID, ProducerEpoch: p.Epoch, CoordinatorEpoch: p.CoordinatorEpoch}.Batch(p.LastTimestamp)
		b.Stamp(a.Last, kafka.NoEpoch)
		g.transactions.apply(transactionEvent{Effect: g.producers.Apply(b, kafka.NoTimestamp), at: Point{Offset: a.Last}})
	}
	return lost
}

// rememberedAborts returns an open log's aborts below a snapshot.
func (l *Log) rememberedAborts(before snapshot) (abortList, error) {
	v, err := l.view()
	return v.aborts.markedIn(span{0, before.offset}), err
}

// storedAborts reads the aborts below a snapshot from the .txnindex files or,
// if they are not what it sealed, from the log.
func (l *Log) storedAborts(before snapshot) (abortList, error) {
	var aborts abortList
	for _, s := range l.segments {
		data, err := s.readAbortIndex()
		if err != nil {
			return nil, err
		}
		aborts = aborts.decode(data, span{s.base, min(spanOf(l.segments, s).limit, before.offset)})
	}
	first := l.segments[0].base
	retained := slices.DeleteFunc(before.seals, func(s seal) bool { return s.base < first })
	if slices.Equal(sealsOf(l.segments, aborts), retained) {
		return aborts, nil
	}
	l.env.Logger.Warn("rebuilding transaction indexes that do not match their log", zap.String("path", l.path))
	l.sealsChanged = true
	var rebuilt ledger
	err := rebuilt.replay(l.segments, span{first, before.offset}, endOfTime)
	return rebuilt.transactions.aborts, err
}
