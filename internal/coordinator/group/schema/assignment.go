package schema

import "highwater/internal/kafka"

// ConsumerGroupTargetAssignmentMetadataValue says which group epoch the target is for.
type ConsumerGroupTargetAssignmentMetadataValue struct {
	AssignmentEpoch     int32
	AssignmentTimestamp int64 // When it was computed, or 0.
}

func (v *ConsumerGroupTargetAssignmentMetadataValue) layout(c *codec) {
	c.int32(&v.AssignmentEpoch)
	c.endWithTag(v.AssignmentTimestamp != 0, func(c *codec) { c.int64(&v.AssignmentTimestamp) })
}

// AppendTo appends the encoded value to dst.
func (v *ConsumerGroupTargetAssignmentMetadataValue) AppendTo(dst []byte) []byte {
	return appendValue(dst, v)
}

// ReadFrom decodes src into v.
func (v *ConsumerGroupTargetAssignmentMetadataValue) ReadFrom(src []byte) error {
	return readValue(src, v)
}

// ConsumerGroupTargetAssignmentMemberValue is what a member is to own.
type ConsumerGroupTargetAssignmentMemberValue struct {
	TopicPartitions []TopicPartition
}

func (v *ConsumerGroupTargetAssignmentMemberValue) layout(c *codec) {
	structs(c, &v.TopicPartitions)
	c.end()
}

// AppendTo appends the encoded value to dst.
func (v *ConsumerGroupTargetAssignmentMemberValue) AppendTo(dst []byte) []byte {
	return appendValue(dst, v)
}

// ReadFrom decodes src into v.
func (v *ConsumerGroupTargetAssignmentMemberValue) ReadFrom(src []byte) error {
	return readValue(src, v)
}

// TopicPartition is one topic of a member's target.
type TopicPartition struct {
	TopicID    kafka.UUID
	Partitions []int32
}

func (v *TopicPartition) layout(c *codec) {
	c.uuid(&v.TopicID)
	array(c, &v.Partitions, c.int32)
	c.end()
}

// The values of ConsumerGroupCurrentMemberAssignmentValue.State.
const (
	MemberStable               = 0 // It owns its whole target.
	MemberUnrevokedPartitions  = 1 // It has yet to give some up.
	MemberUnreleasedPartitions = 2 // It waits for others to give some up.
)

// ConsumerGroupCurrentMemberAssignmentValue is how far a member has come towards its target.
type ConsumerGroupCurrentMemberAssignmentValue struct {
	MemberEpoch                 int32
	PreviousMemberEpoch         int32
	State                       int8
	AssignedPartitions          []TopicPartitions
	PartitionsPendingRevocation []TopicPartitions
}

func (v *ConsumerGroupCurrentMemberAssignmentValue) layout(c *codec) {
	c.int32(&v.MemberEpoch)
	c.int32(&v.PreviousMemberEpoch)
	c.int8(&v.State)
	structs(c, &v.AssignedPartitions)
	structs(c, &v.PartitionsPendingRevocation)
	c.end()
}

// AppendTo appends the encoded value to dst.
func (v *ConsumerGroupCurrentMemberAssignmentValue) AppendTo(dst []byte) []byte {
	return appendValue(dst, v)
}

// ReadFrom decodes src into v.
func (v *ConsumerGroupCurrentMemberAssignmentValue) ReadFrom(src []byte) error {
	return readValue(src, v)
}

// TopicPartitions is what a member owns of one topic.
type TopicPartitions struct {
	TopicID          kafka.UUID
	Partitions       []int32
	AssignmentEpochs []int32 // The member's epoch when it got each partition, or nil.
}

func (v *TopicPartitions) layout(c *codec) {
	c.uuid(&v.TopicID)
	array(c, &v.Partitions, c.int32)
	c.endWithTag(v.AssignmentEpochs != nil, func(c *codec) { array(c, &v.AssignmentEpochs, c.int32) })
}
