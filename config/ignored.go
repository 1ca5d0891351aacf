package config

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/topicconfig"
)

// kafkaKeys names the settings of an Apache Kafka 4 broker, one per line.
//
//go:embed kafka_keys.txt
var kafkaKeys string

// warnOfIgnoredKeys never shows a value: it may be a secret.
func (c *Config) warnOfIgnoredKeys() {
	for _, key := range c.givenKeys() {
		if _, known := find(key); known {
			continue
		}
		topic, isTopicKey := topicconfig.Lookup(key)
		switch {
		case isTopicKey && topic.BrokerName == "":
			c.warn(key, "is a topic's setting and is ignored here")
		case isTopicKey:
			c.warn(key, "is a topic's setting and is ignored here; the default for topics is %s", topic.BrokerName)
		case isKafkaKey(key):
			c.warn(key, "is a Kafka setting that has no effect in Highwater")
		default:
			c.warn(printable(key), "is not a known setting and is ignored")
		}
	}
}

func isKafkaKey(key string) bool {
	if perListener, ok := strings.CutPrefix(key, "listener.name."); ok {
		return printable(perListener) == perListener
	}
	return key == keyZooKeeper || slices.Contains(strings.Fields(kafkaKeys), key)
}

// printable escapes what would break a line or be invisible in one.
func printable(key string) string {
	quoted := strconv.QuoteToASCII(key)
	return quoted[1 : len(quoted)-1]
}
