package history

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// A story has the events within nearby offsets of the violation, and the
	// faults from leadIn before those.
	nearby = 1
	leadIn = time.Minute

	maxEvents = 24
	maxFaults = 60
)

// Violation is a broken promise.
type Violation struct {
	Kind  Kind
	Where string // a partition, after its group if it is about committed offsets
	What  string
	Story string // the faults, and the events around it
}

func (v Violation) String() string {
	return fmt.Sprintf("%s in %s: %s\n%s", v.Kind, v.Where, v.What, v.Story)
}

type event struct {
	at   moment
	text string
}

// add records a violation unless it repeats one: a single bug loses many records.
func (c *checker) add(kind Kind, where string, tell func() (what string, events []event)) {
	if slices.ContainsFunc(c.violations, func(v Violation) bool { return v.Kind == kind && v.Where == where }) {
		return
	}
	what, events := tell()
	from := time.Duration(0)
	if len(events) > 0 {
		from = slices.MinFunc(events, byStep).at.time - leadIn
	}
	faults := c.faultsFrom(from)
	c.violations = append(c.violations, Violation{kind, where, what, narrate(append(events, faults[:min(len(faults), maxFaults)]...))})
}

func (c *checker) report(kind Kind, l *log, r Record, format string, args ...any) {
	c.add(kind, l.partition.String(), func() (string, []event) {
		topic := c.topics[l.partition.Topic]
		settings := fmt.Sprintf(" (min ISR %d, flushed %t, compacted %t)", topic.MinISR, topic.Flushed, topic.Compacted)
		return fmt.Sprintf(format, args...) + settings, l.eventsAround(r)
	})
}

func (l *log) eventsAround(r Record) []event {
	related := func(other Record) bool {
		return r.ID != "" && other.ID == r.ID || max(other.Offset-r.Offset, r.Offset-other.Offset) <= nearby
	}
	var events []event
	for _, w := range l.writes {
		if w.record.ID != r.ID && (!w.acknowledged.happened() || !related(w.record)) {
			continue
		}
		text := fmt.Sprintf("%v is sent", w.record)
		if w.transaction != nil {
			text += fmt.Sprintf(" in %v", w.transaction)
		}
		if text += outcome(w.acknowledged); w.acknowledged.happened() {
			text += fmt.Sprintf(" with offset %d", w.record.Offset)
		}
		events = append(events, event{w.sent, text})
	}
	for _, seen := range l.reads {
		if related(seen.record) && len(events) < maxEvents {
			events = append(events, event{seen.at, fmt.Sprintf("%s reads %v at offset %d, of epoch %d",
				seen.reader.Name, seen.record, seen.record.Offset, seen.record.LeaderEpoch)})
		}
	}
	return events
}

func outcome(acknowledged moment) string {
	if !acknowledged.happened() {
		return ", and never acknowledged"
	}
	return fmt.Sprintf(", and acknowledged at %.3fs", acknowledged.time.Seconds())
}

// Faults tells of every fault so far, one a line.
func (h *History) Faults() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return narrate(h.faultsFrom(0))
}

func (h *History) faultsFrom(from time.Duration) (events []event) {
	for _, f := range h.faults {
		if f.at.time >= from {
			events = append(events, event{f.at, "* " + f.String()})
		}
	}
	return events
}

func byStep(a, b event) int { return a.at.step - b.at.step }

func narrate(events []event) string {
	slices.SortFunc(events, byStep)
	var story strings.Builder
	for _, e := range events {
		fmt.Fprintf(&story, "%10.3fs  %s\n", e.at.time.Seconds(), e.text)
	}
	return story.String()
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
