package schema

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

type coded interface {
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

var topicID = kafka.UUID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}

// samples are the records of testdata/kafka.txt.
var samples = map[string]coded{
	"LegacyOffsetCommitKey":                    &OffsetCommitKey{Group: "g", Topic: "t", Partition: 3},
	"OffsetCommitKey":                          &OffsetCommitKey{Version: OffsetCommitKeyVersion, Group: "g", Topic: "t", Partition: 3},
	"GroupMetadataKey":                         &GroupMetadataKey{Version: GroupMetadataKeyVersion, Group: "g"},
	"ConsumerGroupMetadataKey":                 &ConsumerGroupMetadataKey{"g"},
	"ConsumerGroupMemberMetadataKey":           &ConsumerGroupMemberMetadataKey{"g", "m"},
	"ConsumerGroupTargetAssignmentMetadataKey": &ConsumerGroupTargetAssignmentMetadataKey{"g"},
	"ConsumerGroupTargetAssignmentMemberKey":   &ConsumerGroupTargetAssignmentMemberKey{"g", "m"},
	"ConsumerGroupCurrentMemberAssignmentKey":  &ConsumerGroupCurrentMemberAssignmentKey{"g", "m"},

	"OffsetCommitValue": &OffsetCommitValue{
		Version: OffsetCommitValueVersion, Offset: 42, LeaderEpoch: 2, Metadata: "note", CommitTimestamp: 1000, TopicID: topicID,
	},
	"GroupMetadataValue": &GroupMetadataValue{
		Version: GroupMetadataValueVersion, ProtocolType: "consumer", Generation: 5, Protocol: new("range"), Leader: new("m"),
		CurrentStateTimestamp: 1000,
		Members: []GroupMetadataValueMember{{
			MemberID: "m", InstanceID: new("i"), ClientID: "c", ClientHost: "/h",
			RebalanceTimeoutMillis: 300, SessionTimeoutMillis: 45, Subscription: []byte{1}, Assignment: []byte{2},
		}},
	},
	"ConsumerGroupMetadataValue":       &ConsumerGroupMetadataValue{Epoch: 7},
	"ConsumerGroupMetadataValue/hash":  &ConsumerGroupMetadataValue{Epoch: 7, MetadataHash: -2},
	"ConsumerGroupMemberMetadataValue": &ConsumerGroupMemberMetadataValue{ClientID: "c", ClientHost: "/h", RebalanceTimeoutMs: -1},
	"ConsumerGroupMemberMetadataValue/classic": &ConsumerGroupMemberMetadataValue{
		InstanceID: new("i"), RackID: new("r"), ClientID: "c", ClientHost: "/h",
		SubscribedTopicNames: []string{"a", "b"}, SubscribedTopicRegex: new("t.*"), RebalanceTimeoutMs: 300, ServerAssignor: new("range"),
		ClassicMemberMetadata: &ClassicMemberMetadata{45, []ClassicProtocol{{"range", []byte{1, 2}}}},
	},
	"ConsumerGroupTargetAssignmentMetadataValue":           &ConsumerGroupTargetAssignmentMetadataValue{AssignmentEpoch: 7},
	"ConsumerGroupTargetAssignmentMetadataValue/timestamp": &ConsumerGroupTargetAssignmentMetadataValue{7, 1000},
	"ConsumerGroupTargetAssignmentMemberValue":             &ConsumerGroupTargetAssignmentMemberValue{[]TopicPartition{{topicID, []int32{0, 2}}}},
	"ConsumerGroupCurrentMemberAssignmentValue": &ConsumerGroupCurrentMemberAssignmentValue{
		MemberEpoch: 7, PreviousMemberEpoch: 6, State: MemberUnrevokedPartitions,
		AssignedPartitions:          []TopicPartitions{{topicID, []int32{0, 2}, []int32{5, 6}}},
		PartitionsPendingRevocation: []TopicPartitions{{topicID, []int32{1}, nil}},
	},
}

func kafkasBytes(t *testing.T) map[string][]byte {
	t.Helper()
	text, err := os.ReadFile("testdata/kafka.txt")
	if err != nil {
		t.Fatal(err)
	}
	encoded := make(map[string][]byte)
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		name, digits, _ := strings.Cut(line, " ")
		if encoded[name], err = hex.DecodeString(digits); err != nil {
			t.Fatal(err)
		}
	}
	return encoded
}

func decodeLike(sample coded, data []byte) (any, error) {
	kind := reflect.TypeOf(sample).Elem()
	if strings.HasSuffix(kind.Name(), "Key") {
		return DecodeKey(data)
	}
	value := reflect.New(kind).Interface().(coded)
	return value, value.ReadFrom(data)
}

func diff(want, got any) string {
	return cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(kmsg.Tags{}))
}

func TestRecordsAreWrittenAndReadAsKafkaEncodesThem(t *testing.T) {
	encoded := kafkasBytes(t)
	for name, sample := range samples {
		if got := sample.AppendTo(nil); !bytes.Equal(got, encoded[name]) {
			t.Errorf("%s is\n%x, and in Kafka\n%x", name, got, encoded[name])
		}
		if got, err := decodeLike(sample, encoded[name]); err != nil || diff(sample, got) != "" {
			t.Errorf("%s: %v\n%s", name, err, diff(sample, got))
		}
	}
}

func TestARecordCutAnywhereIsRefused(t *testing.T) {
	for name, data := range kafkasBytes(t) {
		for length := range data {
			if _, err := decodeLike(samples[name], data[:length]); err == nil {
				t.Errorf("%s was read from %d of its %d bytes", name, length, len(data))
			}
		}
	}
}

func TestAValueOutlivesTheBytesThatItWasReadFrom(t *testing.T) {
	const name = "ConsumerGroupMemberMetadataValue/classic"
	data := kafkasBytes(t)[name]
	got, err := decodeLike(samples[name], data)
	clear(data)
	if err != nil || diff(samples[name], got) != "" {
		t.Error(err, diff(samples[name], got))
	}
}

func TestUnknownTagsArePassedOverAndADamagedKnownOneIsNot(t *testing.T) {
	epoch := []byte{0, 0, 0, 0, 0, 7}
	value := ConsumerGroupMetadataValue{MetadataHash: 1}
	if err := value.ReadFrom(slices.Concat(epoch, []byte{1, 9, 2, 0xaa, 0xbb})); err != nil || value != (ConsumerGroupMetadataValue{Epoch: 7}) {
		t.Errorf("with tag 9: %+v, %v", value, err)
	}
	if err := value.ReadFrom(slices.Concat(epoch, []byte{1, 0, 2, 0xaa, 0xbb})); err == nil {
		t.Error("a hash of two bytes was accepted")
	}
	if err := value.ReadFrom(slices.Concat(epoch, []byte{0, 0})); err == nil {
		t.Error("a spare byte was accepted")
	}
}

func TestAnUnknownTypeOrVersionIsToldFromDamage(t *testing.T) {
	if _, err := DecodeKey([]byte{0, 10, 0, 1, 'g'}); !errors.Is(err, ErrUnknown) {
		t.Errorf("a share group's key: %v", err)
	}
	if err := new(ConsumerGroupMetadataValue).ReadFrom([]byte{0, 1, 0, 0, 0, 7, 0}); !errors.Is(err, ErrUnknown) {
		t.Errorf("a value of version 1: %v", err)
	}
	if _, err := DecodeKey([]byte{0, 3, 0, 9, 'g'}); err == nil || errors.Is(err, ErrUnknown) {
		t.Errorf("a short key: %v", err)
	}
}
