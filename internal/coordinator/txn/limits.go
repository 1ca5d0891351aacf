package txn

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

const (
	// About what each takes in memory, besides its name.
	idBytes        = 256
	partitionBytes = 32

	// newIDsPart is how full the broker's memory for transactions may be for a new
	// id. The rest is for the transactions of those that exist.
	newIDsPart = 7.0 / 8

	// Some applications use each id once. From earlyExpiryPart on, ids expire after
	// earlyExpiration, so that those do not shut newcomers out. A producer whose id
	// has expired is told so, and can write nothing.
	earlyExpiryPart     = 3.0 / 4
	earlyExpiration     = time.Hour
	earlyExpiryInterval = time.Minute
)

// weight is the memory that t takes. It is 0 for nil.
func (t *transaction) weight() int64 {
	if t == nil {
		return 0
	}
	bytes := idBytes + len(t.id) + partitionBytes*len(t.partitions)
	for i, p := range t.partitions {
		if i == 0 || p.Topic != t.partitions[i-1].Topic {
			bytes += len(p.Topic)
		}
	}
	return int64(bytes)
}

// weighLoaded weighs all that the load has brought. Until then nothing counts,
// since a load that fails is never unloaded.
func (sh *shard) weighLoaded() {
	sh.memory = allowance.Account{Pool: sh.settings.Bytes}
	for _, t := range sh.transactions {
		sh.memory.Add(t.weight())
	}
}

// checkRoomForID returns an error unless id exists or may be added.
func (sh *shard) checkRoomForID(s *coordinator.Step, tab *allowance.Tab, id string) error {
	if sh.transactions[id] != nil {
		return nil
	}
	memory := sh.settings.Bytes
	sh.expireEarly(s)
	switch {
	case memory.Holds(newIDsPart):
		return sh.refuse()
	case memory.Crowded() && !tab.Charge(memory, (&transaction{id: id}).weight(), s.Now):
		return memory.Refuse(kafka.Errorf(kerr.PolicyViolation, "This connection adds transactional ids faster than its share of %s.", memory.Setting))
	}
	return nil
}

// checkRoomToGrow returns an error unless the open transaction next fits. One
// that ends never takes more than it did.
func (sh *shard) checkRoomToGrow(next *transaction) error {
	if next.state != ongoing || sh.settings.Bytes.Fits(next.weight()-sh.transactions[next.id].weight()) {
		return nil
	}
	return sh.refuse()
}

func (sh *shard) refuse() error {
	memory := sh.settings.Bytes
	return memory.Refuse(kafka.Errorf(kerr.PolicyViolation,
		"The broker's transactional ids take %d bytes, and %s is %d.", memory.Used(), memory.Setting, memory.Max))
}

func (sh *shard) expireEarly(s *coordinator.Step) {
	if !sh.settings.Bytes.Holds(earlyExpiryPart) || s.Now.Sub(sh.expiredEarly) < earlyExpiryInterval {
		return
	}
	sh.expiredEarly = s.Now
	before := len(sh.transactions)
	if err := sh.expire(s, earlyExpiration); err != nil || len(sh.transactions) < before {
		sh.logger.Warn("expiring idle transactional ids early, for lack of room",
			zap.String("limit", sh.settings.Bytes.Setting), zap.Int("ids", before-len(sh.transactions)), zap.Error(err))
	}
}
