package history

import (
	"fmt"
	"slices"
)

// NoOffset is the committed offset of a group that has none.
const NoOffset = -1

type cursorID struct {
	group     string
	partition Partition
}

// cursor is a group's committed offset in one partition.
type cursor struct {
	cursorID
	commits      []*Commit
	observations []observation
}

// Commit is an offset commit on its way, or done.
type Commit struct {
	history            *History
	transaction        *Transaction // or nil
	offset             int64
	sent, acknowledged moment
	lingers            bool
}

type observation struct {
	asked, answered moment
	offset          int64
}

func (h *History) cursor(group string, p Partition) *cursor {
	id := cursorID{group, p}
	if h.cursors[id] == nil {
		h.cursors[id] = &cursor{cursorID: id}
	}
	return h.cursors[id]
}

// Commit records an offset commit that is about to be sent, in a transaction or with nil.
func (h *History) Commit(group string, in *Transaction, p Partition, offset int64) *Commit {
	h.mu.Lock()
	defer h.mu.Unlock()
	commit := &Commit{history: h, transaction: in, offset: offset, sent: h.now()}
	c := h.cursor(group, p)
	c.commits = append(c.commits, commit)
	return commit
}

// Acknowledge records that the commit has succeeded. It lingers if an earlier
// attempt went unanswered, and so may yet arrive and undo a later commit.
func (c *Commit) Acknowledge(lingers bool) {
	c.history.mu.Lock()
	defer c.history.mu.Unlock()
	c.acknowledged, c.lingers = c.history.now(), lingers
}

// done returns when the client knew that the commit had taken effect.
func (c *Commit) done() moment {
	if c.transaction != nil && c.acknowledged.happened() {
		return c.transaction.committed
	}
	return c.acknowledged
}

// Observe records that a group's stable offsets are about to be fetched, from a
// broker that is shown to be its coordinator after this moment. The function
// that it returns records each answer.
func (h *History) Observe(group string) func(p Partition, offset int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	asked := h.now()
	return func(p Partition, offset int64) {
		h.mu.Lock()
		defer h.mu.Unlock()
		c := h.cursor(group, p)
		c.observations = append(c.observations, observation{asked, h.now(), offset})
	}
}

// landmark says that by one moment, a commit that was sent at another had taken effect.
type landmark struct {
	known, sent moment
	offset      int64
}

// checkCursor holds a committed offset to the rules of a register: what is seen
// was committed, and not over and done with before a newer commit was sent.
func (c *checker) checkCursor(cur *cursor) {
	var landmarks []landmark
	byOffset := map[int64][]*Commit{}
	for _, commit := range cur.commits {
		if commit.transaction == nil || c.binds(commit.transaction, OffsetsTopic) {
			landmarks = append(landmarks, landmark{commit.done(), commit.sent, commit.offset})
		}
		byOffset[commit.offset] = append(byOffset[commit.offset], commit)
	}
	for _, o := range cur.observations {
		var latest landmark
		for _, l := range landmarks {
			if l.known.before(o.asked) && l.sent.step > latest.sent.step {
				latest = l
			}
		}
		sources := slices.DeleteFunc(slices.Clone(byOffset[o.offset]), func(commit *Commit) bool { return !commit.sent.before(o.answered) })
		switch {
		case len(sources) == 0 && o.offset != NoOffset:
			c.reportCursor(Invented, cur, o, "offset %d, which nobody committed", o.offset)
		case len(sources) > 0 && !slices.ContainsFunc(sources, func(commit *Commit) bool { return c.mayApply(commit, o.answered) }):
			c.reportCursor(AbortedRead, cur, o, "offset %d of %v", o.offset, sources[0].transaction)
		case latest.sent.happened() && !c.mayLose(OffsetsTopic, latest.sent.time) &&
			!slices.ContainsFunc(sources, func(commit *Commit) bool { return c.mayFollow(commit, latest.sent) }):
			c.reportCursor(OffsetRetreated, cur, o, "offset %d, after %d was committed", o.offset, latest.offset)
		}
		if len(sources) > 0 {
			landmarks = append(landmarks, landmark{o.answered, sources[0].sent, o.offset})
		}
	}
}

// mayApply reports whether the commit can have taken effect by then.
func (c *checker) mayApply(commit *Commit, by moment) bool {
	t := commit.transaction
	return t == nil || t.asked.before(by) || !c.bindsAt(t, OffsetsTopic, by)
}

// mayFollow reports whether the commit can have taken effect after that moment.
func (c *checker) mayFollow(commit *Commit, m moment) bool {
	return commit.lingers || !commit.acknowledged.before(m)
}

func (c *checker) reportCursor(kind Kind, cur *cursor, o observation, format string, args ...any) {
	const shown = 6
	c.add(kind, cur.group+" "+cur.partition.String(), func() (string, []event) {
		var commits, observations []event
		for _, commit := range cur.commits {
			if !commit.sent.before(o.answered) {
				break
			}
			text := fmt.Sprintf("offset %d is committed", commit.offset)
			if commit.transaction != nil {
				text += fmt.Sprintf(" in %v", commit.transaction)
			}
			commits = append(commits, event{commit.sent, text + outcome(commit.acknowledged)})
		}
		for _, seen := range cur.observations {
			if seen.answered.step <= o.answered.step {
				observations = append(observations, event{seen.answered, fmt.Sprintf("the coordinator shows offset %d", seen.offset)})
			}
		}
		return "the coordinator shows " + fmt.Sprintf(format, args...), slices.Concat(last(commits, shown), last(observations, shown))
	})
}
