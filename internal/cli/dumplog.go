package cli

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	producerstate "highwater/internal/logstore/producer"
	"highwater/internal/record"
)

// A dump is a logstore.Examiner.

func (d *dump) File(path string) {
	d.path = path
	d.detail("file", fact{"path", path})
}

func (d *dump) Damage(at logstore.Position, reason string) {
	d.damage(fact{"position", at}, fact{"reason", reason})
}

func (d *dump) damage(facts ...fact) {
	d.damaged++
	d.print("damage", append([]fact{{"path", d.path}}, facts...)...)
}

func (d *dump) Batch(at logstore.Position, b record.Batch) {
	d.batches, d.recordCount = d.batches+1, d.recordCount+int64(b.Count())
	facts := []fact{
		{"position", at}, {"first_offset", b.BaseOffset()}, {"last_offset", b.LastOffset()}, {"records", b.Count()}, {"bytes", b.Size()},
		{"leader_epoch", b.LeaderEpoch()}, {"codec", b.Codec().String()}, {"max_timestamp", unixMillis(b.MaxTimestamp())},
	}
	if b.ProducerID() != record.NoProducerID {
		facts = append(facts, fact{"producer_id", b.ProducerID()}, fact{"producer_epoch", b.ProducerEpoch()},
			fact{"sequence", b.BaseSequence()}, fact{"transactional", b.IsTransactional()})
	}
	if marker, ok := b.Marker(); ok {
		facts = append(facts, fact{"marker", map[bool]string{true: "commit", false: "abort"}[marker.Commit]}, fact{"coordinator_epoch", marker.CoordinatorEpoch})
	}
	if b.HasDeleteHorizon() {
		facts = append(facts, fact{"delete_horizon", unixMillis(b.DeleteHorizon())})
	}
	d.detail("batch", facts...)

	err := b.Each(func(r record.Record) bool {
		if d.records && !b.IsControl() {
			d.print("record", fact{"offset", r.Offset}, fact{"timestamp", unixMillis(r.Timestamp)},
				fact{"key", userBytes(r.Key)}, fact{"value", userBytes(r.Value)}, fact{"headers", dumpedHeaders(r)})
		}
		return true
	})
	if err != nil {
		d.Damage(at, "the batch passes its checksum, but its records cannot be read: "+err.Error())
	}
}

func dumpedHeaders(r record.Record) []map[string]userBytes {
	headers := []map[string]userBytes{}
	reader := kbin.Reader{Src: r.Headers}
	for range reader.Varint() {
		headers = append(headers, map[string]userBytes{"key": reader.VarintBytes(), "value": reader.VarintBytes()})
	}
	return headers
}

func (d *dump) OffsetEntry(at logstore.Position, offset kafka.Offset, batchAt logstore.Position) {
	d.detail("offset_entry", fact{"position", at}, fact{"offset", offset}, fact{"batch_position", batchAt})
}

func (d *dump) TimeEntry(at logstore.Position, offset kafka.Offset, timestamp int64) {
	d.detail("time_entry", fact{"position", at}, fact{"offset", offset}, fact{"timestamp", unixMillis(timestamp)})
}

func (d *dump) AbortEntry(at logstore.Position, a logstore.Aborted, stable kafka.Offset) {
	d.detail("abort", fact{"position", at}, fact{"producer_id", a.ProducerID},
		fact{"first_offset", a.First}, fact{"last_offset", a.Last}, fact{"last_stable_offset", stable})
}

func (d *dump) Producer(p producerstate.Info) {
	d.detail("producer", fact{"producer_id", p.ID}, fact{"producer_epoch", p.Epoch}, fact{"last_sequence", p.LastSequence},
		fact{"last_timestamp", unixMillis(p.LastTimestamp)}, fact{"coordinator_epoch", p.CoordinatorEpoch}, fact{"transaction_start", p.TransactionStart})
}

func (d *dump) Epoch(epoch kafka.LeaderEpoch, start kafka.Offset) {
	d.detail("epoch", fact{"leader_epoch", epoch}, fact{"first_offset", start})
}

func (d *dump) TopicID(id kafka.UUID) { d.detail("topic", fact{"id", id.String()}) }
