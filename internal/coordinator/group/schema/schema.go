// Package schema holds the records of __consumer_offsets, byte for byte as
// Apache Kafka writes them, so that its tools and lag monitors can read ours.
//
// A key starts with its type and a value with its version. Every type has
// AppendTo and ReadFrom, which include that prefix. The records of offsets and
// classic groups are kmsg's: their writer sets Version, and the byte slices
// that they decode alias the input. All others copy what they decode.
package schema

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The records of committed offsets and of classic groups.
type (
	// OffsetCommitKey names a group's offset in one partition.
	OffsetCommitKey = kmsg.OffsetCommitKey
	// OffsetCommitValue is a committed offset.
	OffsetCommitValue = kmsg.OffsetCommitValue
	// GroupMetadataKey names a classic group.
	GroupMetadataKey = kmsg.GroupMetadataKey
	// GroupMetadataValue is one generation of a classic group.
	GroupMetadataValue = kmsg.GroupMetadataValue
	// GroupMetadataValueMember is a member of that generation.
	GroupMetadataValueMember = kmsg.GroupMetadataValueMember
)

// What Kafka writes in the Version field of those records.
const (
	OffsetCommitKeyVersion    = 1
	OffsetCommitValueVersion  = 4
	GroupMetadataKeyVersion   = 2
	GroupMetadataValueVersion = 3
)

// The other types of key. Kafka has more, such as 16 for the topics that a pattern
// matches, which a coordinator here finds again in its image.
const (
	legacyOffsetCommitType       = 0
	groupMetadataType            = 3
	memberMetadataType           = 5
	targetAssignmentMetadataType = 6
	targetAssignmentMemberType   = 7
	currentMemberAssignmentType  = 8
)

// ErrUnknown marks a key's type or a value's version that this build does not
// know, as opposed to a damaged record.
var ErrUnknown = errors.New("unknown record format")

// DecodeKey returns a pointer to one of the key types.
func DecodeKey(key []byte) (any, error) {
	if len(key) < 2 {
		return nil, fmt.Errorf("a key of %d bytes has no type", len(key))
	}
	var decoded interface{ ReadFrom([]byte) error }
	kind := int16(binary.BigEndian.Uint16(key))
	switch kind {
	case legacyOffsetCommitType, OffsetCommitKeyVersion:
		decoded = new(OffsetCommitKey)
	case GroupMetadataKeyVersion:
		decoded = new(GroupMetadataKey)
	case groupMetadataType:
		decoded = new(ConsumerGroupMetadataKey)
	case memberMetadataType:
		decoded = new(ConsumerGroupMemberMetadataKey)
	case targetAssignmentMetadataType:
		decoded = new(ConsumerGroupTargetAssignmentMetadataKey)
	case targetAssignmentMemberType:
		decoded = new(ConsumerGroupTargetAssignmentMemberKey)
	case currentMemberAssignmentType:
		decoded = new(ConsumerGroupCurrentMemberAssignmentKey)
	default:
		return nil, fmt.Errorf("%w: key type %d", ErrUnknown, kind)
	}
	if err := decoded.ReadFrom(key); err != nil {
		return nil, fmt.Errorf("key of type %d: %w", kind, err)
	}
	return decoded, nil
}
