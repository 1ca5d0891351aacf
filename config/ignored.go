package config

import (
	"cmp"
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

// ignoredKeys returns the keys that were given and are not in the table.
func (c *Config) ignoredKeys() []string {
	return slices.DeleteFunc(c.givenKeys(), func(key string) bool {
		_, known := find(key)
		_, _, scoped := splitScoped(key)
		return known || scoped
	})
}

// warnOfIgnoredKeys never shows a value: it may be a secret.
func (c *Config) warnOfIgnoredKeys() {
	for _, key := range c.ignoredKeys() {
		variable := c.variableOf(key)
		c.warn(printable(cmp.Or(variable, key)), "%s", whyIgnored(key, variable))
	}
}

// whyIgnored spells the keys that it suggests as variables, if key came from one.
func whyIgnored(key, variable string) string {
	spell := func(key string) string {
		if variable != "" {
			return variableFor(key, variable)
		}
		return key
	}
	topic, isTopicKey := topicconfig.Lookup(key)
	switch {
	case isTopicKey && topic.BrokerName == "":
		return "is a topic's setting and is ignored here"
	case isTopicKey:
		return "is a topic's setting and is ignored here; the default for topics is " + spell(topic.BrokerName)
	case adviceForRetired(key) != "":
		return "is from Kafka with ZooKeeper and is ignored; " + adviceForRetired(key)
	case isKafkaKey(key):
		return "is a Kafka setting that has no effect in Highwater"
	case credentialKeys.MatchString(key):
		return "is for TLS or SASL, but no listener needs it, and is ignored"
	case strings.HasPrefix(key, "confluent."):
		return "is a Confluent setting that has no effect in Highwater"
	case key == "initial.controllers":
		return "is ignored; a new cluster is founded by the nodes in " + spell(keyVoters) + " or " + spell(keyBootstrap)
	}
	if closest := closestKey(key); closest != "" {
		return "is not a known setting and is ignored; did you mean " + spell(closest) + "?"
	}
	return "is not a known setting and is ignored"
}

func isKafkaKey(key string) bool {
	if perListener, ok := strings.CutPrefix(key, scopePrefix); ok {
		return printable(perListener) == perListener
	}
	return slices.Contains(strings.Fields(kafkaKeys), key)
}

// printable escapes what would break a line or be invisible in one.
func printable(key string) string {
	quoted := strconv.QuoteToASCII(key)
	return quoted[1 : len(quoted)-1]
}
