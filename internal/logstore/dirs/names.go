package dirs

import (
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

// retiredName returns a new name for a log that is no longer in use, with the
// topic shortened if it has to be.
func retiredName(tp kafka.TopicPartition, suffix string) string {
	unique := kafka.NewUUID()
	end := fmt.Sprintf("-%d.%x%s", tp.Partition, unique[:], suffix)
	return tp.Topic[:min(len(tp.Topic), maxFileNameLength-len(end))] + end
}

// isRetiredName is strict, because what it matches may be removed.
func isRetiredName(name, suffix string) bool {
	name, hasSuffix := strings.CutSuffix(name, suffix)
	dot := strings.LastIndexByte(name, '.')
	_, isLog := parseLogName(name[:max(dot, 0)])
	unique, err := hex.DecodeString(name[dot+1:])
	return hasSuffix && isLog && err == nil && len(unique) == len(kafka.UUID{})
}
