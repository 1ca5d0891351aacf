package producer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/kafka"
)

// A snapshot is Kafka's .snapshot file, big-endian:
//
//	version  int16   1
//	crc      uint32  CRC-32C of all that follows
//	count    int32
//	count times:
//	  producer id int64, epoch int16, last sequence int32, last offset int64,
//	  offset delta int32, timestamp int64, coordinator epoch int32,
//	  first offset of the open transaction int64
//	trailer  the log's own bytes, if any, which Kafka does not look at
//
// Kafka writes one entry per producer, and so recognises only one retry after
// a restart. We write one per remembered batch, oldest first. A producer
// with none has -1 for its sequence, and the offset of its coordinator's last write.
const (
	snapshotVersion = 1
	checksumAt      = 2
	countAt         = 6
	entriesAt       = 10
	entrySize       = 46
)

// Snapshot encodes the state, followed by trailer.
func (s *State) Snapshot(trailer []byte) []byte {
	data := make([]byte, entriesAt, entriesAt+len(s.producers)*entrySize+len(trailer))
	for _, id := range slices.Sorted(maps.Keys(s.producers)) {
		h := s.producers[id]
		last := Stored{First: h.lastOffset, Last: h.lastOffset, lastSequence: noSequence}
		if len(h.batches) > 0 {
			for _, batch := range h.batches[:len(h.batches)-1] {
				data = h.appendEntry(data, id, batch)
			}
			last = h.batches[len(h.batches)-1]
		}
		last.Timestamp = h.lastTimestamp // Expiry counts from a later marker.
		data = h.appendEntry(data, id, last)
	}
	binary.BigEndian.PutUint16(data, snapshotVersion)
	binary.BigEndian.PutUint32(data[countAt:], uint32((len(data)-entriesAt)/entrySize))
	data = append(data, trailer...)
	binary.BigEndian.PutUint32(data[checksumAt:], checksum(data[countAt:]))
	return data
}

func (h *history) appendEntry(data []byte, id int64, batch Stored) []byte {
	data = kbin.AppendInt64(data, id)
	data = kbin.AppendInt16(data, h.epoch)
	data = kbin.AppendInt32(data, batch.lastSequence)
	data = kbin.AppendInt64(data, int64(batch.Last))
	data = kbin.AppendInt32(data, int32(batch.Last-batch.First))
	data = kbin.AppendInt64(data, batch.Timestamp)
	data = kbin.AppendInt32(data, h.coordinatorEpoch)
	return kbin.AppendInt64(data, int64(h.transactionStart))
}

// Restore decodes a snapshot.
func Restore(data []byte) (s State, trailer []byte, err error) {
	r := kbin.Reader{Src: data}
	version, sum, count := r.Int16(), r.Uint32(), int(r.Int32())
	switch {
	case !r.Ok():
		return State{}, nil, errors.New("the snapshot ends inside its header")
	case version != snapshotVersion:
		return State{}, nil, fmt.Errorf("the snapshot has the unknown version %d", version)
	case sum != checksum(data[countAt:]):
		return State{}, nil, errors.New("the snapshot fails its checksum")
	case count < 0 || len(r.Src) < count*entrySize:
		return State{}, nil, fmt.Errorf("the snapshot has %d bytes for %d entries", len(r.Src), count)
	}
	for range count {
		id, epoch, lastSequence := r.Int64(), r.Int16(), r.Int32()
		last, delta, timestamp := kafka.Offset(r.Int64()), r.Int32(), r.Int64()
		h := s.touch(id, epoch, last, timestamp, kafka.NoTimestamp)
		h.coordinatorEpoch = r.Int32()
		s.setTransactionStart(h, kafka.Offset(r.Int64()))
		if lastSequence != noSequence {
			h.remember(Stored{
				First: last - kafka.Offset(delta), Last: last, Timestamp: timestamp,
				firstSequence: addToSequence(lastSequence, -delta), lastSequence: lastSequence,
			})
		}
	}
	return s, r.Src, nil
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}
