package record

import "encoding/binary"

// Marker ends a producer's transaction in one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	CoordinatorEpoch int32
	Commit           bool
}

// A marker is a control batch of one record. Its key is a version and a type,
// both int16, and its value a version and the coordinator's epoch.
const (
	markerKeySize, markerValueSize = 4, 6
	abortType, commitType          = 0, 1
)

// Batch returns the marker as it is stored.
func (m Marker) Batch(timestamp int64) Batch {
	key, value := make([]byte, markerKeySize), make([]byte, markerValueSize)
	if m.Commit {
		binary.BigEndian.PutUint16(key[2:], commitType)
	}
	binary.BigEndian.PutUint32(value[2:], uint32(m.CoordinatorEpoch))
	builder := Builder{Producer: &Producer{ID: m.ProducerID, Epoch: m.ProducerEpoch, Sequence: -1}, Transactional: true, Control: true}
	builder.Append(timestamp, key, value)
	return builder.Build()
}

// Marker returns the marker that a whole batch holds. Compaction may have left
// a control batch with none.
func (b Batch) Marker() (m Marker, ok bool) {
	if !b.IsControl() {
		return Marker{}, false
	}
	err := b.Each(func(r Record) bool {
		if len(r.Key) >= markerKeySize && len(r.Value) >= markerValueSize {
			kind := binary.BigEndian.Uint16(r.Key[2:])
			m = Marker{b.ProducerID(), b.ProducerEpoch(), int32(binary.BigEndian.Uint32(r.Value[2:])), kind == commitType}
			ok = kind == commitType || kind == abortType
		}
		return false
	})
	return m, ok && err == nil
}
