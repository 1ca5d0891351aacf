package logstore

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/allowance"
	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/record"
)

// A producer that is forgotten while it may still retry could have a batch
// stored twice, and nobody would know. So a log that is short of room forgets
// only producers that have long been silent, and its leader refuses new ones
// instead. Followers refuse nothing and forget by the same rule, so whichever
// replica leads next knows every producer that is at work.
const (
	// maxProducers is where a leader stops. It leaves followers, which forget a
	// little sooner or later, a margin below producer.MaxProducers.
	maxProducers = producer.MaxProducers * 9 / 10
	// crowdedProducers is where one log is short of room, whatever the node holds.
	crowdedProducers = maxProducers / 2
	// crowdedNode is the part of the node's limit from which every log is.
	crowdedNode = 0.25
	// clientProducers is what one client may add to a crowded log, in a retryWindow.
	// With its neighbours' part, that stays short of maxProducers.
	clientProducers = crowdedProducers * 7 / 10

	// retryWindow is twice the longest that Java and librdkafka retry by default.
	retryWindow = 10 * time.Minute
	// keptProducers is how many of a log's latest producers never expire that early.
	keptProducers = 1000
	// Those alone can fill a node with many logs. From fullNode on, they expire
	// after longSilence, or new producers would be refused until they expire anyway.
	fullNode    = 0.5
	longSilence = time.Hour
)

// newCrowd returns the pool that counts one log's producers.
func newCrowd() *allowance.Pool {
	return &allowance.Pool{Max: maxProducers, CrowdedAt: crowdedProducers, ClientShare: clientProducers, ClientPeriod: retryWindow}
}

// checkProducer is the producers' Check, within the limits. It needs writeLock.
func (l *Log) checkProducer(b record.Batch) (producer.Stored, bool, error) {
	pool := l.env.ProducerIDs
	if (l.producers.Len() < maxProducers && pool.Fits(1)) || !l.producers.IsNewcomer(b) {
		return l.producers.Check(b)
	}
	refusal := kafka.Errorf(kerr.PolicyViolation, "a partition remembers at most %d producer ids", maxProducers)
	if !pool.Fits(1) {
		refusal = kafka.Errorf(kerr.PolicyViolation, "the broker remembers %d producer ids, and %s is %d", pool.Used(), pool.Setting, pool.Max)
	}
	return producer.Stored{}, false, pool.Refuse(refusal)
}

// ChargeProducer puts b's producer, if it is a new one, on the tab of the
// connection that sent it. Unless the log or the node is crowded with producers,
// it costs nothing and takes no lock.
func (l *Log) ChargeProducer(b record.Batch, tab *allowance.Tab) error {
	pool := l.env.ProducerIDs
	if b.ProducerID() <= record.NoProducerID || !pool.Crowded() && !l.crowd.Crowded() {
		return nil
	}
	l.writeLock.Lock()
	isNew := l.producers.IsNewcomer(b)
	l.writeLock.Unlock()
	switch now := time.Now(); {
	case !isNew:
	case l.crowd.Crowded() && !tab.ChargeClient(l.crowd, 1, now):
		return pool.Refuse(kafka.Errorf(kerr.PolicyViolation, "this client has had its share of the %d producer ids that a partition remembers", maxProducers))
	case !tab.ChargeProducer(pool, b.ProducerID(), now):
		return pool.Refuse(kafka.Errorf(kerr.PolicyViolation, "this client brings new producer ids faster than its share of %s", pool.Setting))
	}
	return nil
}

// countProducers follows every change to the producers. It needs writeLock.
func (l *Log) countProducers() {
	if n := int64(l.producers.Len()); n != l.producerCount.Held() {
		l.producerCount.Set(n)
		l.crowd.Add(n - l.crowd.Used())
	}
}

// shedProducers expires some early if room is short. It needs writeLock.
func (l *Log) shedProducers(now time.Time) {
	if l.env.ProducerIDs.Holds(fullNode) {
		l.producers.Shed(now.UnixMilli(), longSilence.Milliseconds(), 0)
	}
	if l.crowd.Crowded() || l.env.ProducerIDs.Holds(crowdedNode) {
		l.producers.Shed(now.UnixMilli(), retryWindow.Milliseconds(), keptProducers)
	}
}
