package node

import (
	"highwater/config"
	"highwater/internal/kafka"
	"highwater/internal/server/api"
)

func internalTopics(cfg *config.Config) map[string]api.InternalTopic {
	transactions := internalTopic(cfg, "transaction.state.log")
	transactions.MinISR = cfg.Int("transaction.state.log.min.isr")
	return map[string]api.InternalTopic{kafka.OffsetsTopic: internalTopic(cfg, "offsets.topic"), kafka.TransactionsTopic: transactions}
}

// internalTopic reads the three settings that Kafka has for each such topic.
func internalTopic(cfg *config.Config, prefix string) api.InternalTopic {
	topic := api.InternalTopic{
		Partitions:     int32(cfg.Int(prefix + ".num.partitions")),
		SegmentBytes:   cfg.Int(prefix + ".segment.bytes"),
		ReplicationKey: prefix + ".replication.factor",
	}
	if cfg.IsSet(topic.ReplicationKey) {
		topic.ReplicationFactor = int16(cfg.Int(topic.ReplicationKey))
	}
	return topic
}
