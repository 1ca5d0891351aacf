package kafka

import "github.com/twmb/franz-go/pkg/kerr"

// The topics in which coordinators keep their state.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
)

// maxTopicNameLength leaves room for "-<partition>" in a 255-byte file name.
const maxTopicNameLength = 249

// IsInternalTopic reports whether only the broker itself may write to topic.
func IsInternalTopic(topic string) bool {
	return topic == OffsetsTopic || topic == TransactionsTopic
}

// ValidateTopicName returns INVALID_TOPIC_EXCEPTION unless name is legal, and
// so safe to use in a path.
func ValidateTopicName(name string) error {
	switch {
	case name == "":
		return Errorf(kerr.InvalidTopicException, "a topic name cannot be empty")
	case name == "." || name == "..":
		return Errorf(kerr.InvalidTopicException, "a topic cannot be named %q", name)
	case len(name) > maxTopicNameLength:
		return Errorf(kerr.InvalidTopicException, "a topic name has at most %d characters, not %d", maxTopicNameLength, len(name))
	}
	for _, c := range []byte(name) {
		if !legalInTopicName(c) {
			return Errorf(kerr.InvalidTopicException, "topic name %q may hold only ASCII letters, digits, '.', '_' and '-'", name)
		}
	}
	return nil
}

func legalInTopicName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
}
