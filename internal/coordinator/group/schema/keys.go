package schema

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
)

// ConsumerGroupMetadataKey names a consumer group.
type ConsumerGroupMetadataKey struct{ GroupID string }

// AppendTo appends the encoded key to dst.
func (k *ConsumerGroupMetadataKey) AppendTo(dst []byte) []byte {
	return appendKey(dst, groupMetadataType, k.GroupID)
}

// ReadFrom decodes src into k.
func (k *ConsumerGroupMetadataKey) ReadFrom(src []byte) error {
	return readKey(src, groupMetadataType, &k.GroupID)
}

// ConsumerGroupMemberMetadataKey names a member's subscription.
type ConsumerGroupMemberMetadataKey struct{ GroupID, MemberID string }

// AppendTo appends the encoded key to dst.
func (k *ConsumerGroupMemberMetadataKey) AppendTo(dst []byte) []byte {
	return appendKey(dst, memberMetadataType, k.GroupID, k.MemberID)
}

// ReadFrom decodes src into k.
func (k *ConsumerGroupMemberMetadataKey) ReadFrom(src []byte) error {
	return readKey(src, memberMetadataType, &k.GroupID, &k.MemberID)
}

// ConsumerGroupTargetAssignmentMetadataKey names a group's target assignment.
type ConsumerGroupTargetAssignmentMetadataKey struct{ GroupID string }

// AppendTo appends the encoded key to dst.
func (k *ConsumerGroupTargetAssignmentMetadataKey) AppendTo(dst []byte) []byte {
	return appendKey(dst, targetAssignmentMetadataType, k.GroupID)
}

// ReadFrom decodes src into k.
func (k *ConsumerGroupTargetAssignmentMetadataKey) ReadFrom(src []byte) error {
	return readKey(src, targetAssignmentMetadataType, &k.GroupID)
}

// ConsumerGroupTargetAssignmentMemberKey names a member's part of the target.
type ConsumerGroupTargetAssignmentMemberKey struct{ GroupID, MemberID string }

// AppendTo appends the encoded key to dst.
func (k *ConsumerGroupTargetAssignmentMemberKey) AppendTo(dst []byte) []byte {
	return appendKey(dst, targetAssignmentMemberType, k.GroupID, k.MemberID)
}

// ReadFrom decodes src into k.
func (k *ConsumerGroupTargetAssignmentMemberKey) ReadFrom(src []byte) error {
	return readKey(src, targetAssignmentMemberType, &k.GroupID, &k.MemberID)
}

// ConsumerGroupCurrentMemberAssignmentKey names what a member owns now.
type ConsumerGroupCurrentMemberAssignmentKey struct{ GroupID, MemberID string }

// AppendTo appends the encoded key to dst.
func (k *ConsumerGroupCurrentMemberAssignmentKey) AppendTo(dst []byte) []byte {
	return appendKey(dst, currentMemberAssignmentType, k.GroupID, k.MemberID)
}

// ReadFrom decodes src into k.
func (k *ConsumerGroupCurrentMemberAssignmentKey) ReadFrom(src []byte) error {
	return readKey(src, currentMemberAssignmentType, &k.GroupID, &k.MemberID)
}

// appendKey encodes a key. The caller keeps each field within 32,767 bytes.
func appendKey(dst []byte, kind int16, fields ...string) []byte {
	dst = kbin.AppendInt16(dst, kind)
	for _, field := range fields {
		dst = kbin.AppendString(dst, field)
	}
	return dst
}

func readKey(src []byte, kind int16, fields ...*string) error {
	r := kbin.Reader{Src: src}
	if got := r.Int16(); r.Ok() && got != kind {
		return fmt.Errorf("the key has type %d, not %d", got, kind)
	}
	for _, field := range fields {
		*field = r.String()
	}
	return complete(&r)
}
