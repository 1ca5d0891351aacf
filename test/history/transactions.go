package history

import "fmt"

// Transaction is a transaction as its producer saw it. One that was never asked
// to commit must abort, and one whose commit was not confirmed may go either way.
type Transaction struct {
	history                 *History
	name                    string
	writes                  []*Write
	begun, asked, committed moment
	unfenced                bool
}

// Begin records the start of a transaction.
func (h *History) Begin(name string) *Transaction {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := &Transaction{history: h, name: name, begun: h.now()}
	h.transactions = append(h.transactions, t)
	return t
}

// AskCommit records that the producer is about to ask for a commit.
func (t *Transaction) AskCommit() {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	t.asked = t.history.now()
}

// Committed records that the commit has succeeded.
func (t *Transaction) Committed() {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	t.committed = t.history.now()
}

// Unfenced records the first protocol's exposure: an unanswered request of an
// earlier transaction, with the same producer epoch, may arrive during this one.
func (t *Transaction) Unfenced() {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	t.unfenced = true
}

func (t *Transaction) String() string {
	switch {
	case t.committed.happened():
		return t.name + " (committed)"
	case t.asked.happened():
		return t.name + " (perhaps committed)"
	}
	return t.name + " (aborted)"
}

// binds reports whether t's outcome must hold in a topic. It need not if the
// topic may have lost a marker, or the coordinator its decision.
func (c *checker) binds(t *Transaction, topic string) bool { return c.bindsAt(t, topic, theEnd) }

// bindsAt is binds for what was seen at some moment.
func (c *checker) bindsAt(t *Transaction, topic string, at moment) bool {
	return !t.unfenced && c.intact(topic, at) && c.intact(TransactionsTopic, at)
}

// mustShow reports whether read_committed must show w, if it is in the log.
func (c *checker) mustShow(w *Write) bool {
	return w.transaction == nil || w.transaction.committed.happened() && c.binds(w.transaction, w.partition.Topic)
}

// mustHide reports whether read_committed must never show w.
func (c *checker) mustHide(w *Write) bool {
	return w.transaction != nil && !w.transaction.asked.happened() && c.binds(w.transaction, w.partition.Topic)
}

// checkIsolation finds records that read_committed showed before their commit.
func (c *checker) checkIsolation(l *log) {
	for _, r := range l.reads {
		w := c.writes[r.record.ID]
		if !r.reader.Committed || w == nil || w.transaction == nil || !c.bindsAt(w.transaction, l.partition.Topic, r.at) {
			continue
		}
		if !w.transaction.asked.before(r.at) {
			c.report(AbortedRead, l, r.record, "%s read %v of %v, whose commit nobody had asked for", r.reader.Name, r.record, w.transaction)
		}
	}
}

// checkAtomicity finds transactions that are committed, by their producer's
// word or a reader's, and of which read_committed hides a record in the end.
func (c *checker) checkAtomicity() {
	witnesses := map[*Transaction]string{}
	shown := map[Partition]*view{}
	for _, l := range c.logs {
		for _, r := range l.reads {
			if w := c.writes[r.record.ID]; r.reader.Committed && w != nil && w.transaction != nil && c.binds(w.transaction, l.partition.Topic) {
				witnesses[w.transaction] = fmt.Sprintf("%s read %v in %v", r.reader.Name, r.record, l.partition)
			}
		}
		if l.hasFinalCommits {
			shown[l.partition] = c.view(l, "read_committed", l.finalCommitted)
		}
	}
	for _, t := range c.transactions {
		witness := witnesses[t]
		if t.committed.happened() {
			witness = "its commit succeeded"
		}
		if witness == "" || !t.asked.happened() {
			continue
		}
		for _, w := range t.writes {
			v := shown[w.partition]
			if v == nil || !w.acknowledged.happened() || !c.binds(t, w.partition.Topic) {
				continue
			}
			if v.byOffset[w.record.Offset].ID != w.record.ID && !v.mayHaveCompacted(w.record) {
				c.report(PartialTransaction, v.log, w.record, "read_committed hides %v of %v, though %s", w.record, t, witness)
			}
		}
	}
}
