package history

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
)

// Kind is a way in which a promise was broken.
type Kind string

// The kinds of violation.
const (
	Lost               Kind = "lost"
	Duplicated         Kind = "duplicated"
	Reordered          Kind = "reordered"
	Changed            Kind = "changed"
	Invented           Kind = "invented"
	Skipped            Kind = "skipped"
	AbortedRead        Kind = "aborted read"
	PartialTransaction Kind = "partial transaction"
	Revived            Kind = "revived key"
	OffsetRetreated    Kind = "retreated offset"
	Diverged           Kind = "diverged replica"
	Unchecked          Kind = "not read back"
)

type checker struct {
	*History
	exposedSince map[string]moment // by topic
	violations   []Violation
}

// Check returns the first violation of each kind in each place. Call it after
// every partition has been read back, with all the replicas that are assigned.
func (h *History) Check(replicas []Replica) []Violation {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := &checker{History: h, exposedSince: map[string]moment{}}
	for name := range h.topics {
		c.exposedSince[name] = h.firstLoss(name, 0)
	}
	for _, l := range h.logs {
		c.checkOrigins(l)
		c.checkReaderOrder(l)
		c.checkIsolation(l)
		if !l.hasFinal {
			c.report(Unchecked, l, Record{}, "nobody read the partition at the end")
			continue
		}
		final := c.view(l, "the log", l.final)
		c.checkKept(final)
		c.checkDuplicates(l)
		c.checkProducerOrder(final)
		c.checkGaps(final)
	}
	c.checkAtomicity()
	for _, cur := range h.cursors {
		c.checkCursor(cur)
	}
	c.checkReplicas(replicas)
	slices.SortFunc(c.violations, func(a, b Violation) int { return cmp.Or(cmp.Compare(a.Where, b.Where), cmp.Compare(a.Kind, b.Kind)) })
	return c.violations
}

// theEnd is after every moment.
var theEnd = moment{math.MaxInt, math.MaxInt64}

// intact reports whether a topic cannot have lost committed data by then. What
// clients saw until then is held to every promise, whatever came after.
func (c *checker) intact(topic string, by moment) bool {
	since := c.exposedSince[topic]
	return !since.happened() || by.time < since.time-recordingDelay
}

// intactReads returns the reads from when the topic was intact.
func (c *checker) intactReads(l *log) []read {
	return l.reads[:sort.Search(len(l.reads), func(i int) bool { return !c.intact(l.partition.Topic, l.reads[i].at) })]
}

// checkOrigins finds records that were not written as they were read.
func (c *checker) checkOrigins(l *log) {
	for _, r := range l.reads {
		switch w := c.writes[r.record.ID]; {
		case r.record.Marker:
		case w == nil || w.partition != l.partition || !w.sent.before(r.at):
			c.report(Invented, l, r.record, "%s read %v, which nobody had sent there", r.reader.Name, r.record)
		case w.record.Key != r.record.Key || w.record.Value != r.record.Value:
			c.report(Changed, l, r.record, "%s read %s as %q=%.60q, and it was sent as %q=%.60q",
				r.reader.Name, r.record.ID, r.record.Key, r.record.Value, w.record.Key, w.record.Value)
		}
	}
}

func (c *checker) checkReaderOrder(l *log) {
	next := map[*Reader]int64{}
	for _, r := range c.intactReads(l) {
		if r.record.Offset < next[r.reader] && !r.reader.Rewinds {
			c.report(Reordered, l, r.record, "%s read offset %d after %d", r.reader.Name, r.record.Offset, next[r.reader]-1)
		}
		next[r.reader] = r.record.Offset + 1
	}
}

// checkDuplicates finds an idempotent producer's records at two offsets. Any
// two sightings will do, so compaction hides nothing that a reader saw.
func (c *checker) checkDuplicates(l *log) {
	offsets := map[string]int64{}
	for _, w := range l.writes {
		if w.acknowledged.happened() && c.intact(l.partition.Topic, w.acknowledged) {
			offsets[w.record.ID] = w.record.Offset
		}
	}
	for _, r := range c.intactReads(l) {
		if w := c.writes[r.record.ID]; w == nil || !w.producer.Idempotent {
			continue
		}
		if other, seen := offsets[r.record.ID]; seen && other != r.record.Offset {
			c.report(Duplicated, l, r.record, "%v is at offsets %d and %d", r.record, r.record.Offset, other)
		} else {
			offsets[r.record.ID] = r.record.Offset
		}
	}
}

// checkProducerOrder finds a producer's records out of the order in which they
// were sent. Without idempotence a retry leaves copies anywhere, and only the
// acknowledged one has its place.
func (c *checker) checkProducerOrder(final *view) {
	previous, topic := map[Producer]*Write{}, final.log.partition.Topic
	for _, r := range final.log.final {
		w := c.writes[r.ID]
		if w == nil {
			continue
		}
		acknowledgedHere := w.acknowledged.happened() && w.record.Offset == r.Offset
		if !acknowledgedHere && (!w.producer.Idempotent || !c.intact(topic, theEnd)) {
			continue
		}
		// A log that has lost a producer's state takes its pipelined batches in any order.
		p := previous[w.producer]
		if p != nil && w.sent.before(p.sent) && (!w.producer.Idempotent || c.intact(topic, w.acknowledged) && c.intact(topic, p.acknowledged)) {
			c.report(Reordered, final.log, r, "%v was sent before %v, and lies after it", r, p.record)
		}
		previous[w.producer] = w
	}
}

// checkGaps finds records that a reader passed over. If the log may have been
// rewritten since, only those count that somebody else saw there in time.
func (c *checker) checkGaps(final *view) {
	l := final.log
	if final.compacted && !c.intact(l.partition.Topic, theEnd) {
		return // What displaced a record may be what was lost.
	}
	seen, witnessed := map[*Reader]map[int64]bool{}, map[int64]string{}
	for _, r := range c.intactReads(l) {
		witnessed[r.record.Offset] = r.record.ID
		if seen[r.reader] == nil {
			seen[r.reader] = map[int64]bool{}
		}
		seen[r.reader][r.record.Offset] = true
	}
	for reader, offsets := range seen {
		end := slices.Max(slices.Collect(maps.Keys(offsets)))
		for _, r := range l.final {
			w := c.writes[r.ID]
			if w == nil || witnessed[r.Offset] != r.ID || r.Offset > end || offsets[r.Offset] || reader.Committed && !c.mustShow(w) || final.mayHaveCompacted(r) {
				continue
			}
			c.report(Skipped, l, r, "%s read up to offset %d, but not %v at %d", reader.Name, end, r, r.Offset)
		}
	}
}
