package partition

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
)

// Receipt is a batch's place in the log, under one leadership.
type Receipt struct {
	logstore.Appended
	Epoch kafka.LeaderEpoch
	// AwaitsSync says that the producer waits for our own disk, and no follower.
	AwaitsSync bool
}

// Acks says what a producer waits for.
type Acks int16

// The values of the wire.
const (
	AcksNone   Acks = 0
	AcksLeader Acks = 1
	AcksAll    Acks = -1
)

// Append writes an accepted batch as the leader of epoch, or of any for NoEpoch.
// A batch that opens a transaction here needs a permit. With AcksAll or
// AwaitsSync, the caller then watches Commits until Committed decides.
func (p *Partition) Append(epoch kafka.LeaderEpoch, batch record.Batch, acks Acks, permit *Permit) (Receipt, error) {
	if epoch == kafka.NoEpoch {
		if g, place := p.gathering.join(batch, acks); g != nil {
			if place == 0 {
				p.writeGroup(g)
			}
			return g.await(place)
		}
	}
	return p.lead(epoch, acks, func(current kafka.LeaderEpoch) (logstore.Appended, error) {
		if err := p.checkPermit(batch, permit, current); err != nil {
			return logstore.Appended{}, err
		}
		return p.Log().AppendAsLeader(batch, current)
	})
}

// store writes to the log under the given leader epoch, with the append lock held.
type store func(kafka.LeaderEpoch) (logstore.Appended, error)

// lead stores something as the leader, and acts on the log's new end.
func (p *Partition) lead(epoch kafka.LeaderEpoch, acks Acks, store store) (Receipt, error) {
	receipt, err := p.write(epoch, acks, store)
	if err != nil {
		return Receipt{}, err
	}
	p.Appends.Check()
	receipt.AwaitsSync = acks == AcksLeader && p.syncsEveryWrite()
	p.mu.Lock()
	effects := p.advance()
	effects.roused = p.endRests()
	p.mu.Unlock()
	p.perform(effects)
	return receipt, nil
}

func (p *Partition) write(epoch kafka.LeaderEpoch, acks Acks, store store) (Receipt, error) {
	p.appendLock.Lock()
	defer p.appendLock.Unlock()
	status := p.Status()
	if !status.Leading || epoch != kafka.NoEpoch && epoch != status.LeaderEpoch {
		return Receipt{}, kerr.NotLeaderForPartition
	}
	if acks == AcksAll && len(status.ISR) < status.MinISR {
		return Receipt{}, kafka.Errorf(kerr.NotEnoughReplicas,
			"%s has %d in-sync replicas and needs %d", p.name, len(status.ISR), status.MinISR)
	}
	appended, err := store(status.LeaderEpoch)
	return Receipt{Appended: appended, Epoch: status.LeaderEpoch}, err
}

// Committed reports whether the high watermark covers the receipt, or our sync
// if it awaits only that. It fails once the receipt's leadership has ended, even
// if we lead again, because other records may have taken those offsets meanwhile.
func (p *Partition) Committed(receipt Receipt) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leadership == nil || p.state.LeaderEpoch != receipt.Epoch {
		return false, kerr.NotLeaderForPartition
	}
	if receipt.AwaitsSync {
		if p.Log().SyncedEnd().Offset > receipt.Last || !p.syncsEveryWrite() {
			return true, nil
		}
		return false, p.syncFailure
	}
	return p.Log().Bounds().HighWatermark.Offset > receipt.Last, nil
}

// Reconsider reviews a leader's ISR and high watermark. Call it as time
// passes, and when the topic's settings or the live brokers change.
func (p *Partition) Reconsider() {
	p.mu.Lock()
	effects := p.advance()
	if p.leadership != nil {
		if isr := p.leadership.reviewedISR(p.Log().Bounds(), time.Now()); isr != nil {
			effects.proposal = p.propose(isr)
		}
	}
	p.mu.Unlock()
	effects.startsMoved = true // A broker that it waited for may be gone.
	p.perform(effects)
}

// effects is what a decision under the partition lock leaves to do outside it.
type effects struct {
	committed   bool
	startsMoved bool
	proposal    *Proposal
	roused      []*Watch
}

func (p *Partition) perform(e effects) {
	p.rouse(e.roused)
	if e.committed {
		p.Commits.Check()
	}
	if e.startsMoved {
		p.Starts.Check()
	}
	if e.proposal != nil {
		p.host.Propose(e.proposal)
	}
}

// advance raises a leader's high watermark as far as it may go. The caller
// holds the partition lock.
func (p *Partition) advance() effects {
	if p.leadership == nil || p.changingLogs {
		return effects{}
	}
	own := p.Log().Bounds().End
	if p.syncsEveryWrite() {
		end := own
		if own = p.Log().SyncedEnd(); own.Offset < end.Offset && !p.syncing {
			p.syncing = true
			p.host.syncs.Go(p.syncAndAdvance)
		}
	}
	// Below min ISR nothing commits, so that the replicas dropped last still
	// hold every committed record and stay fit to lead.
	committed := len(p.state.ISR) >= p.minISR() && p.Log().RaiseHighWatermark(p.leadership.replicated(own))
	if p.Log().Config().Compact {
		p.Log().SetFullyReplicated(p.leadership.everywhere(min(p.Log().Bounds().HighWatermark.Offset, p.Log().SyncedEnd().Offset)))
	}
	return effects{committed: committed}
}

// syncAndAdvance covers all the appends so far with one sync, while followers
// fetch them and further appends go on.
func (p *Partition) syncAndAdvance() {
	log := p.Log()
	err := log.Sync()
	p.mu.Lock()
	if err != nil && log == p.Log() && !p.changingLogs {
		p.syncFailure = err
		p.mu.Unlock()
		p.Commits.Check()
		return // The log has reported its failure, and is never synced again.
	}
	p.syncing = false
	effects := p.advance()
	p.mu.Unlock()
	effects.committed = true // Some wait for the sync alone.
	p.perform(effects)
}
