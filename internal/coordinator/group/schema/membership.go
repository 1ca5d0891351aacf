package schema

// ConsumerGroupMetadataValue is a group's epoch.
type ConsumerGroupMetadataValue struct {
	Epoch        int32
	MetadataHash int64 // Of the subscribed topics, to notice when they change.
}

func (v *ConsumerGroupMetadataValue) layout(c *codec) {
	c.int32(&v.Epoch)
	c.endWithTag(v.MetadataHash != 0, func(c *codec) { c.int64(&v.MetadataHash) })
}

// AppendTo appends the encoded value to dst.
func (v *ConsumerGroupMetadataValue) AppendTo(dst []byte) []byte { return appendValue(dst, v) }

// ReadFrom decodes src into v.
func (v *ConsumerGroupMetadataValue) ReadFrom(src []byte) error { return readValue(src, v) }

// ConsumerGroupMemberMetadataValue is who a member is and what it asks for.
type ConsumerGroupMemberMetadataValue struct {
	InstanceID            *string
	RackID                *string
	ClientID              string
	ClientHost            string
	SubscribedTopicNames  []string
	SubscribedTopicRegex  *string
	RebalanceTimeoutMs    int32
	ServerAssignor        *string
	ClassicMemberMetadata *ClassicMemberMetadata // Nil unless it speaks the classic protocol.
}

func (v *ConsumerGroupMemberMetadataValue) layout(c *codec) {
	c.nullableString(&v.InstanceID)
	c.nullableString(&v.RackID)
	c.string(&v.ClientID)
	c.string(&v.ClientHost)
	array(c, &v.SubscribedTopicNames, c.string)
	c.nullableString(&v.SubscribedTopicRegex)
	c.int32(&v.RebalanceTimeoutMs)
	c.nullableString(&v.ServerAssignor)
	c.endWithTag(v.ClassicMemberMetadata != nil, func(c *codec) { nullableStruct(c, &v.ClassicMemberMetadata) })
}

// AppendTo appends the encoded value to dst.
func (v *ConsumerGroupMemberMetadataValue) AppendTo(dst []byte) []byte { return appendValue(dst, v) }

// ReadFrom decodes src into v.
func (v *ConsumerGroupMemberMetadataValue) ReadFrom(src []byte) error { return readValue(src, v) }

// ClassicMemberMetadata is what a classic member of a consumer group joined with.
type ClassicMemberMetadata struct {
	SessionTimeoutMs   int32
	SupportedProtocols []ClassicProtocol
}

func (v *ClassicMemberMetadata) layout(c *codec) {
	c.int32(&v.SessionTimeoutMs)
	structs(c, &v.SupportedProtocols)
	c.end()
}

// ClassicProtocol is one protocol of a JoinGroup request.
type ClassicProtocol struct {
	Name     string
	Metadata []byte
}

func (v *ClassicProtocol) layout(c *codec) {
	c.string(&v.Name)
	c.bytes(&v.Metadata)
	c.end()
}
