// Package kafka holds the vocabulary that every other package shares: the
// protocol's confusable numbers, its identifiers and its errors.
package kafka

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
)

// Offset numbers the records of one partition.
type Offset int64

// LeaderEpoch numbers the leaderships of one partition.
type LeaderEpoch int32

// The protocol spells "none" as -1, never as Go's zero value.
const (
	NoOffset      Offset      = -1
	NoEpoch       LeaderEpoch = -1
	NoNode        int32       = -1
	NoBrokerEpoch int64       = -1
	NoTimestamp   int64       = -1
)

// EpochEnd says that Epoch ends just before offset End.
type EpochEnd struct {
	Epoch LeaderEpoch
	End   Offset
}

// NoEpochEnd is the answer for an epoch that a log knows nothing about.
var NoEpochEnd = EpochEnd{Epoch: NoEpoch, End: NoOffset}

// TopicPartition names a partition. A recreated topic reuses its name, so
// whatever must tell the two apart also holds the topic's UUID.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// String returns "<topic>-<partition>", which is also the log's directory.
func (tp TopicPartition) String() string {
	return tp.Topic + "-" + strconv.Itoa(int(tp.Partition))
}

// Compare orders partitions by topic, then by number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}

// PartitionID names a partition by its topic's id, so that a recreated topic is
// never mistaken for its predecessor.
type PartitionID struct {
	Topic UUID
	Index int32
}

// Compare orders partitions by their topic's id, then by number.
func (p PartitionID) Compare(other PartitionID) int {
	return cmp.Or(p.Topic.Compare(other.Topic), cmp.Compare(p.Index, other.Index))
}

// UUID identifies a topic, a directory or a broker's incarnation. The zero
// value means "none".
type UUID [16]byte

// NewUUID returns a random id.
func NewUUID() UUID {
	for {
		var id UUID
		_, _ = rand.Read(id[:]) // Never fails: it ends the process instead.
		id[6] = id[6]&0x0f | 0x40
		id[8] = id[8]&0x3f | 0x80
		// A leading dash would read as a flag on a command line.
		if id.String()[0] != '-' {
			return id
		}
	}
}

// ParseUUID is the inverse of UUID.String.
func ParseUUID(text string) (UUID, error) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != len(UUID{}) {
		return UUID{}, fmt.Errorf("%q is not an id of 22 URL-safe base64 characters", text)
	}
	return UUID(raw), nil
}

// String returns the id as Kafka prints it.
func (id UUID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// Compare orders ids by their bytes.
func (id UUID) Compare(other UUID) int { return bytes.Compare(id[:], other[:]) }

// IsZero reports whether the id is absent.
func (id UUID) IsZero() bool { return id == UUID{} }

// MarshalText implements encoding.TextMarshaler.
func (id UUID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *UUID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseUUID(string(text))
	return err
}
