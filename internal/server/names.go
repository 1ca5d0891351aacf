package server

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect/facts"
	"highwater/internal/peer"
)

// ownAPIs names those that Kafka lacks.
var ownAPIs = map[int16]string{
	facts.Key: "Inspect", peer.KeyHealth: "Health", peer.KeyTraffic: "Traffic", peer.KeyBrokerProbe: "BrokerProbe",
	peer.KeyQuorum: "Quorum", peer.KeyRaftMessages: "RaftMessages",
}

// APIName names an API for the log, be it Kafka's or our own.
func APIName(key int16) string { return cmp.Or(ownAPIs[key], kmsg.NameForKey(key)) }
