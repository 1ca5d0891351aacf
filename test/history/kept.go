package history

import (
	"fmt"
	"math"
	"slices"
)

// view is a partition's records as one reader or one replica has them at the end.
type view struct {
	log       *log
	name      string
	byOffset  map[int64]Record
	records   []Record
	compacted bool
	// By key: the last offset that may displace earlier ones, the last record that
	// read_committed must show, and the last offset that a tombstone may have had.
	displacing map[string]int64
	showing    map[string]Record
	deleted    map[string]int64
}

func (c *checker) view(l *log, name string, records []Record) *view {
	v := &view{
		log: l, name: name, records: records, byOffset: make(map[int64]Record, len(records)), compacted: c.topics[l.partition.Topic].Compacted,
		displacing: map[string]int64{}, showing: map[string]Record{}, deleted: map[string]int64{},
	}
	for _, r := range records {
		v.byOffset[r.Offset] = r
		if w := c.writes[r.ID]; v.compacted && w != nil && !c.mustHide(w) {
			v.displacing[r.Key] = r.Offset
			if c.mustShow(w) {
				v.showing[r.Key] = r
			}
		}
	}
	if v.compacted {
		v.findTombstones()
	}
	return v
}

func (v *view) findTombstones() {
	for _, w := range v.log.writes {
		if !w.record.isTombstone() {
			continue
		}
		offset := w.record.Offset
		if !w.acknowledged.happened() || !w.producer.Idempotent {
			offset = math.MaxInt64 // A copy may lie anywhere.
		}
		v.deleted[w.record.Key] = max(v.deleted[w.record.Key], offset)
	}
}

// mayHaveCompacted reports whether compaction explains the absence of r.
func (v *view) mayHaveCompacted(r Record) bool {
	tombstone, deleted := v.deleted[r.Key]
	return v.compacted && (v.displacing[r.Key] > r.Offset || deleted && tombstone >= r.Offset)
}

// checkKept finds records that were acknowledged or read, and that v lacks
// although the settings promise to keep them under the faults that came after.
func (c *checker) checkKept(v *view) {
	for _, w := range v.log.writes {
		if w.acknowledged.happened() && v.byOffset[w.record.Offset].ID != w.record.ID && (!w.producer.LeaderAck || !v.electionExplains(w.record.Offset)) {
			c.explainAbsence(v, w, w.record, "was acknowledged")
		}
	}
	// What a reader is shown is committed, whatever its producer asked for.
	for _, r := range v.log.reads {
		if w := c.writes[r.record.ID]; w != nil && v.byOffset[r.record.Offset].ID != r.record.ID {
			c.explainAbsence(v, w, r.record, "was read by "+r.reader.Name)
		}
	}
}

// electionExplains reports whether a change of leader can have taken a record
// from offset. Only that excuses the loss of a write with acks=1. The record
// that is there now tells nothing: a third leader may restore the first one's
// tail over what the second acknowledged.
func (v *view) electionExplains(offset int64) bool {
	i, found := slices.BinarySearchFunc(v.records, offset, func(r Record, offset int64) int { return int(r.Offset - offset) })
	if !found && i < len(v.records) && !v.compacted {
		return false // An election replaces records, and leaves no hole.
	}
	return len(v.records) > 0 && v.records[len(v.records)-1].LeaderEpoch > 0
}

func (c *checker) explainAbsence(v *view, w *Write, r Record, promise string) {
	other, replaced := v.byOffset[r.Offset]
	older, hasOlder := v.showing[r.Key]
	var (
		kind Kind
		fate string
	)
	switch {
	case replaced:
		kind, fate = Lost, fmt.Sprintf("has %v of epoch %d there", other, other.LeaderEpoch)
	case v.compacted && (!c.mustShow(w) || v.displacing[r.Key] > r.Offset):
		return
	case hasOlder && !older.isTombstone():
		kind, fate = Revived, fmt.Sprintf("is back at %v, of offset %d", older, older.Offset)
	case v.mayHaveCompacted(r):
		return
	default:
		kind, fate = Lost, "lacks it"
	}
	if !c.mayLose(w.partition.Topic, w.sent.time) {
		c.report(kind, v.log, r, "%v %s at offset %d, and %s %s", r, promise, r.Offset, v.name, fate)
	}
}
