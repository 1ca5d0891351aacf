package history

import (
	"cmp"
	"maps"
	"slices"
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
	exposedTopics map[string]bool
	violations    []Violation
}

// Check returns the first violation of each kind in each place. Call it after
// every partition has been read back, with all the replicas that are assigned.
func (h *History) Check(replicas []Replica) []Violation {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := &checker{History: h, exposedTopics: map[string]bool{}}
	for name := range h.topics {
		c.exposedTopics[name] = h.mayLose(name, 0)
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
	if c.exposedTopics[l.partition.Topic] {
		return
	}
	next := map[*Reader]int64{}
	for _, r := range l.reads {
		if r.record.Offset < next[r.reader] && !r.reader.Rewinds {
			c.report(Reordered, l, r.record, "%s read offset %d after %d", r.reader.Name, r.record.Offset, next[r.reader]-1)
		}
		next[r.reader] = r.record.Offset + 1
	}
}

// checkDuplicates finds an idempotent producer's records at two offsets. Any
// two sightings will do, so compaction hides nothing that a reader saw.
func (c *checker) checkDuplicates(l *log) {
	if c.exposedTopics[l.partition.Topic] {
		return
	}
	offsets := map[string]int64{}
	for _, w := range l.writes {
		if w.acknowledged.happened() {
			offsets[w.record.ID] = w.record.Offset
		}
	}
	for _, r := range l.reads {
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
	previous := map[Producer]*Write{}
	for _, r := range final.log.final {
		w := c.writes[r.ID]
		if w == nil {
			continue
		}
		acknowledgedHere := w.acknowledged.happened() && w.record.Offset == r.Offset
		if !acknowledgedHere && (!w.producer.Idempotent || c.exposedTopics[w.partition.Topic]) {
			continue
		}
		// A log that has lost a producer's state takes its pipelined batches in any order.
		forgotten := w.producer.Idempotent && c.exposedTopics[w.partition.Topic]
		if p := previous[w.producer]; p != nil && w.sent.before(p.sent) && !forgotten {
			c.report(Reordered, final.log, r, "%v was sent before %v, and lies after it", r, p.record)
		}
		previous[w.producer] = w
	}
}

// checkGaps finds records that a reader passed over.
func (c *checker) checkGaps(final *view) {
	l := final.log
	if c.exposedTopics[l.partition.Topic] {
		return
	}
	seen := map[*Reader]map[int64]bool{}
	for _, r := range l.reads {
		if seen[r.reader] == nil {
			seen[r.reader] = map[int64]bool{}
		}
		seen[r.reader][r.record.Offset] = true
	}
	for reader, offsets := range seen {
		end := slices.Max(slices.Collect(maps.Keys(offsets)))
		for _, r := range l.final {
			w := c.writes[r.ID]
			if w == nil || r.Offset > end || offsets[r.Offset] || reader.Committed && !c.mustShow(w) || final.mayHaveCompacted(r) {
				continue
			}
			c.report(Skipped, l, r, "%s read up to offset %d, but not %v at %d", reader.Name, end, r, r.Offset)
		}
	}
}
