package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// ToHighWatermark asks DeleteBefore to delete all that is committed.
const ToHighWatermark kafka.Offset = -1

// DeleteBefore raises a leader's log start, never past the high watermark, and
// returns the offset that was meant. The caller then watches Starts until
// LowWatermark reaches it.
func (p *Partition) DeleteBefore(offset kafka.Offset) (kafka.Offset, error) {
	offset, err := p.raiseStart(offset)
	if err == nil {
		p.wakeAll()
	}
	return offset, err
}

func (p *Partition) raiseStart(offset kafka.Offset) (kafka.Offset, error) {
	p.appendLock.Lock()
	defer p.appendLock.Unlock()
	highWatermark := p.Log().Bounds().HighWatermark.Offset
	if offset == ToHighWatermark {
		offset = highWatermark
	}
	switch {
	case !p.Status().Leading:
		return kafka.NoOffset, kerr.NotLeaderForPartition
	case p.Log().Config().Compact && !p.Log().Config().Delete:
		return kafka.NoOffset, kafka.Errorf(kerr.PolicyViolation, "the cleanup.policy of %s is compact, without delete", p.name.Topic)
	case offset < 0 || offset > highWatermark:
		return kafka.NoOffset, kafka.Errorf(kerr.OffsetOutOfRange, "offset %d is not between 0 and the high watermark, %d", offset, highWatermark)
	}
	return offset, p.Log().RaiseStart(offset)
}

// LowWatermark returns the lowest log start among a leader's live replicas.
func (p *Partition) LowWatermark() (kafka.Offset, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leadership == nil {
		return kafka.NoOffset, kerr.NotLeaderForPartition
	}
	return p.leadership.lowWatermark(p.Log().Bounds().Start), nil
}
