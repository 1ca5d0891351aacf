package config

import "strings"

// retiredKeys says what to do about the keys that Kafka 4 no longer has.
var retiredKeys = map[string]string{
	"host.name":                               "write listeners=PLAINTEXT://host:port",
	"port":                                    "write listeners=PLAINTEXT://host:port",
	"advertised.host.name":                    "write advertised.listeners=PLAINTEXT://host:port",
	"advertised.port":                         "write advertised.listeners=PLAINTEXT://host:port",
	"broker.id.generation.enable":             "give each node its own " + keyNodeID,
	"reserved.broker.max.id":                  "give each node its own " + keyNodeID,
	"control.plane.listener.name":             "controllers have their own listener, named in " + keyControllerNames,
	"log.message.timestamp.difference.max.ms": "use log.message.timestamp.before.max.ms and log.message.timestamp.after.max.ms",
	"inter.broker.protocol.version":           "remove it",
	"log.message.format.version":              "remove it",
	"log.message.downconversion.enable":       "remove it",
	"controlled.shutdown.max.retries":         "remove it",
	"controlled.shutdown.retry.backoff.ms":    "remove it",
	"leader.imbalance.per.broker.percentage":  "remove it",
	"offsets.commit.required.acks":            "remove it",
}

// adviceForRetired returns "" unless key is from the time of ZooKeeper.
func adviceForRetired(key string) string {
	if strings.HasPrefix(key, "zookeeper.") {
		return "remove it"
	}
	return retiredKeys[key]
}

// checkZooKeeper refuses a broker that relies on ZooKeeper to find the others:
// each would found a cluster of its own, and take writes.
func (c *Config) checkZooKeeper() error {
	if !c.given[keyZooKeeper] || len(c.List(keyVoters))+len(c.List(keyBootstrap)) > 0 {
		return nil
	}
	return invalid(keyZooKeeper, "ZooKeeper is not used, so this node would found a cluster of its own; remove the setting to run alone, "+
		"or for a cluster replace it on every node with %s=ID@HOST:9093,... that lists each node's %s (or %s) and host",
		keyVoters, keyNodeID, keyBrokerID)
}
