package dirs

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"highwater/internal/kafka"
)

// RaftDirName is the subdirectory of the metadata directory that holds the
// Raft state.
const RaftDirName = "highwater-metadata"

const (
	deleteSuffix = "-delete"
	futureSuffix = "-future"
	straySuffix  = "-stray"

	maxFileNameLength = 255
)

// kafkaMetadataLog is where Apache Kafka keeps its own Raft state.
var kafkaMetadataLog = kafka.TopicPartition{Topic: "__cluster_metadata"}

// parsePartition accepts only what a log could have been created for.
func parsePartition(topic, number string) (kafka.TopicPartition, bool) {
	partition, err := strconv.ParseUint(number, 10, 31)
	if err != nil || strconv.FormatUint(partition, 10) != number || kafka.ValidateTopicName(topic) != nil {
		return kafka.TopicPartition{}, false
	}
	return kafka.TopicPartition{Topic: topic, Partition: int32(partition)}, true
}

// parseLogName is the inverse of TopicPartition.String.
func parseLogName(name string) (kafka.TopicPartition, bool) {
	dash := strings.LastIndexByte(name, '-')
	return parsePartition(name[:max(dash, 0)], name[dash+1:])
}

// taggedName names a log that is not a partition's current one, with the topic
// shortened if it has to be.
func taggedName(tp kafka.TopicPartition, id kafka.UUID, suffix string) string {
	end := fmt.Sprintf("-%d.%x%s", tp.Partition, id[:], suffix)
	return tp.Topic[:min(len(tp.Topic), maxFileNameLength-len(end))] + end
}

// parseTaggedName is strict, because what it matches may be removed.
func parseTaggedName(name, suffix string) (tp kafka.TopicPartition, id kafka.UUID, ok bool) {
	name, hasSuffix := strings.CutSuffix(name, suffix)
	dot := strings.LastIndexByte(name, '.')
	tp, isLog := parseLogName(name[:max(dot, 0)])
	tag, err := hex.DecodeString(name[dot+1:])
	copy(id[:], tag)
	return tp, id, hasSuffix && isLog && err == nil && len(tag) == len(id)
}

func isTaggedName(name, suffix string) bool {
	_, _, ok := parseTaggedName(name, suffix)
	return ok
}

// digestLength is how much of a future's id is a digest of its partition's
// name. That tells apart topics whose shortened names are alike.
const digestLength = 8

func newFutureID(tp kafka.TopicPartition) kafka.UUID {
	id, digest := kafka.NewUUID(), sha256.Sum256([]byte(tp.String()))
	copy(id[:], digest[:digestLength])
	return id
}

func isFutureID(id kafka.UUID, tp kafka.TopicPartition) bool {
	digest := sha256.Sum256([]byte(tp.String()))
	return bytes.HasPrefix(id[:], digest[:digestLength])
}
