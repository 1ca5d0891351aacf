package partition

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
)

// maxPermits bounds the failed first writes that a partition remembers.
const maxPermits = 10_000

// Permit lets a producer open a transaction in the log, once its coordinator
// has confirmed it. The permit is taken before the coordinator is asked, and a
// marker or a role change revokes it. So a write can never follow the end of
// its transaction, which would hold the last stable offset back for ever.
type Permit struct {
	partition  *Partition
	producerID int64
	epoch      int16
	startsAt0  bool // an unknown producer must begin with sequence 0

	// Guarded by the append lock.
	holders     int
	leaderEpoch kafka.LeaderEpoch // of its holders
	// lowest is the first sequence that asked. If that write failed, those
	// pipelined behind it must not get in first.
	lowest int32
}

// RequestPermit returns nil if the producer's transaction is open here already.
// The sequence is -1 for a coordinator's own write. Release the permit.
func (p *Partition) RequestPermit(producer record.Producer, startsAt0 bool) (*Permit, error) {
	p.appendLock.Lock()
	defer p.appendLock.Unlock()
	status := p.Status()
	if !status.Leading {
		return nil, kerr.NotLeaderForPartition
	}
	if p.Log().InTransaction(producer.ID, producer.Epoch) {
		return nil, nil
	}
	permit := p.permits[producer.ID]
	if permit != nil && permit.epoch > producer.Epoch && permit.holders > 0 {
		return nil, kafka.Errorf(kerr.InvalidProducerEpoch, "producer %d has gone on to epoch %d", producer.ID, permit.epoch)
	}
	if permit == nil || permit.epoch != producer.Epoch {
		if len(p.permits) >= maxPermits {
			maps.DeleteFunc(p.permits, func(_ int64, other *Permit) bool { return other.holders == 0 })
		} else if p.permits == nil {
			p.permits = map[int64]*Permit{}
		}
		permit = &Permit{partition: p, producerID: producer.ID, epoch: producer.Epoch, startsAt0: startsAt0, lowest: producer.Sequence}
		p.permits[producer.ID] = permit
	}
	permit.leaderEpoch = status.LeaderEpoch
	permit.holders++
	permit.lowest = min(permit.lowest, producer.Sequence)
	return permit, nil
}

// Release ends the use of a permit, which may be nil.
func (permit *Permit) Release() {
	if permit == nil {
		return
	}
	p := permit.partition
	p.appendLock.Lock()
	defer p.appendLock.Unlock()
	permit.holders--
	if permit.holders == 0 && p.permits[permit.producerID] == permit &&
		(permit.lowest < 0 || p.Log().InTransaction(permit.producerID, permit.epoch)) {
		delete(p.permits, permit.producerID)
	}
}

// revokePermits needs the append lock. A broker that goes on leading still
// remembers which sequence of each producer must get in first.
func (p *Partition) revokePermits(leading bool) {
	if !leading {
		p.permits = nil
	}
	for id, permit := range p.permits {
		unheld := *permit
		unheld.holders = 0
		p.permits[id] = &unheld
	}
}

// checkPermit needs the append lock.
func (p *Partition) checkPermit(batch record.Batch, permit *Permit, current kafka.LeaderEpoch) error {
	id, sequence := batch.ProducerID(), batch.BaseSequence()
	switch {
	case !batch.IsTransactional(), p.Log().InTransaction(id, batch.ProducerEpoch()):
		return nil
	case permit != nil && permit.leaderEpoch != current:
		// Its transaction may well be open, so the producer should ask again.
		return kafka.Errorf(kerr.NotLeaderForPartition, "%s began a new leader epoch while the transaction was confirmed", p.name)
	case permit == nil || p.permits[id] != permit || permit.epoch != batch.ProducerEpoch():
		return kafka.Errorf(kerr.InvalidTxnState, "producer %d has no open transaction that includes %s", id, p.name)
	case sequence > 0 && (permit.startsAt0 || sequence > permit.lowest) && !p.Log().KnowsProducer(id):
		return kafka.Errorf(kerr.OutOfOrderSequenceNumber, "producer %d cannot begin with sequence %d", id, sequence)
	}
	return nil
}

// AppendMarker ends a producer's transaction, under that leader epoch or under
// any for NoEpoch. bumped says that the marker's epoch is above the transaction's.
func (p *Partition) AppendMarker(epoch kafka.LeaderEpoch, marker record.Marker, bumped bool) (Receipt, error) {
	return p.lead(epoch, AcksAll, func(current kafka.LeaderEpoch) (logstore.Appended, error) {
		appended, err := p.Log().AppendMarker(marker, bumped, current)
		// Under a bumped epoch the next transaction is told apart from this one.
		if permit := p.permits[marker.ProducerID]; err == nil && permit != nil && (!bumped || permit.epoch < marker.ProducerEpoch) {
			delete(p.permits, marker.ProducerID)
		}
		return appended, err
	})
}
