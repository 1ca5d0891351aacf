package txn

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

// The states that are stored. Empty follows InitProducerId, and a transaction
// goes from ongoing through prepare to complete.
const (
	empty          = kmsg.TransactionStateEmpty
	ongoing        = kmsg.TransactionStateOngoing
	prepareCommit  = kmsg.TransactionStatePrepareCommit
	prepareAbort   = kmsg.TransactionStatePrepareAbort
	completeCommit = kmsg.TransactionStateCompleteCommit
	completeAbort  = kmsg.TransactionStateCompleteAbort
)

// protocol is a value of Kafka's transaction.version.
type protocol int16

const (
	firstProtocol  protocol = 0
	secondProtocol protocol = 2 // an end bumps the epoch
)

const (
	noID   int64 = -1
	noTime int64 = -1
	// lastEpoch is the highest that a producer is given. The one above it is kept
	// for the markers that fence that producer.
	lastEpoch = math.MaxInt16 - 1
)

// producer is one incarnation of a transactional id.
type producer struct {
	id    int64
	epoch int16
}

var nobody = producer{noID, -1}

// transaction is the state of one transactional id. A change is made to a copy,
// which takes effect by being written.
type transaction struct {
	id         string
	producer   producer
	previousID int64 // before the id last rotated
	nextID     int64 // takes over once the markers are written
	protocol   protocol
	state      kmsg.TransactionState
	partitions []kafka.TopicPartition // sorted; shared between copies, so never changed in place
	timeoutMs  int32
	startedMs  int64
	updatedMs  int64

	// predecessor is who may not have heard of the latest bump, and so may repeat
	// the request that caused it. It is not stored: after an end, the record
	// implies it, and after InitProducerId it lasts as long as this coordinator.
	predecessor producer
}

func (t *transaction) isEnding() bool { return t.state == prepareCommit || t.state == prepareAbort }
func (t *transaction) hasEnded() bool { return t.state == completeCommit || t.state == completeAbort }
func (t *transaction) commits() bool  { return t.state == prepareCommit || t.state == completeCommit }

// bumped reports whether the latest transaction's end raised the epoch.
func (t *transaction) bumped() bool {
	return t.protocol >= secondProtocol && (t.isEnding() || t.hasEnded())
}

// impliedPredecessor returns the producer whose epoch the latest end bumped.
func (t *transaction) impliedPredecessor() producer {
	switch {
	case !t.bumped():
		return nobody
	case t.producer.epoch == 0:
		return producer{t.previousID, lastEpoch}
	}
	return producer{t.producer.id, t.producer.epoch - 1}
}

// successor returns the producer of the next transaction.
func (t *transaction) successor() producer {
	if t.nextID != noID {
		return producer{t.nextID, 0}
	}
	return t.producer
}

// admit returns an error unless p is the current producer.
func (t *transaction) admit(p producer) error {
	switch {
	case p.id != t.producer.id:
		return kerr.InvalidProducerIDMapping
	case p.epoch != t.producer.epoch:
		return kerr.ProducerFenced
	}
	return nil
}

func (t *transaction) includes(partition kafka.TopicPartition) bool {
	_, found := slices.BinarySearchFunc(t.partitions, partition, kafka.TopicPartition.Compare)
	return found
}

// prepared returns t with its outcome decided.
func (t *transaction) prepared(commit bool, under protocol) transaction {
	next := *t
	next.state, next.protocol = prepareAbort, under
	if commit {
		next.state = prepareCommit
	}
	if next.bumped() && next.producer.epoch <= lastEpoch {
		next.producer.epoch++
	}
	return next
}

// lacksID reports whether t has used up its epochs, with no id to go on under.
func (t *transaction) lacksID() bool { return t.producer.epoch > lastEpoch && t.nextID == noID }

// completed returns t with its markers written.
func (t *transaction) completed() transaction {
	next := *t
	next.state, next.partitions = completeAbort, nil
	if t.commits() {
		next.state = completeCommit
	}
	if t.nextID != noID {
		next.producer, next.previousID, next.nextID = t.successor(), t.producer.id, noID
	}
	return next
}
