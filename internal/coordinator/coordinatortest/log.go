package coordinatortest

import (
	"fmt"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/record"
)

// Entry is what one offset of a log holds: a record or a marker.
type Entry struct {
	coordinator.Record
	Producer *record.Producer // of a record in a transaction
	Marker   *record.Marker
}

// Replay gives machine a log, in the batches that the runtime would read.
func Replay(machine coordinator.Machine, log []Entry) error {
	for i, e := range log {
		if err := coordinator.ReplayBatch(machine, e.batch(kafka.Offset(i))); err != nil {
			return fmt.Errorf("loading entry %d: %w", i, err)
		}
	}
	return nil
}

func (e Entry) batch(offset kafka.Offset) record.Batch {
	if e.Marker != nil {
		return e.Marker.Batch(0)
	}
	builder := record.Builder{BaseOffset: offset, Producer: e.Producer, Transactional: e.Producer != nil}
	builder.Append(0, e.Key, e.Value)
	return builder.Build()
}

// Compact returns the least that the cleaner could leave of a log's first n
// entries, and then the rest. Like the cleaner, it stops at an open transaction.
func Compact(log []Entry, n int) (kept []Entry) {
	aborted, open := map[int]bool{}, map[int64][]int{}
	for i, e := range log {
		switch {
		case e.Producer != nil:
			open[e.Producer.ID] = append(open[e.Producer.ID], i)
		case e.Marker != nil:
			for _, j := range open[e.Marker.ProducerID] {
				aborted[j] = !e.Marker.Commit
			}
			delete(open, e.Marker.ProducerID)
		}
	}
	stable := len(log)
	for _, entries := range open {
		stable = min(stable, entries[0])
	}
	last := map[string]int{}
	for i, e := range log[:stable] {
		if e.Marker == nil && !aborted[i] {
			last[string(e.Key)] = i
		}
	}
	needsMarker := map[int64]bool{}
	for i, e := range log {
		keep := i >= min(n, stable)
		if e.Marker != nil {
			keep = keep || needsMarker[e.Marker.ProducerID]
			delete(needsMarker, e.Marker.ProducerID)
		} else {
			keep = keep || !aborted[i] && last[string(e.Key)] == i && e.Value != nil
		}
		if !keep {
			continue
		}
		kept = append(kept, e)
		if e.Producer != nil {
			needsMarker[e.Producer.ID] = true
		}
	}
	return kept
}
