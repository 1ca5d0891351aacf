package server

import (
	"cmp"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/format"
	"highwater/internal/inspect/facts"
	"highwater/internal/peer"
)

// ownAPIs names those that Kafka lacks.
var ownAPIs = map[int16]string{
	facts.Key: "Inspect", peer.KeyHealth: "Health", peer.KeyTraffic: "Traffic", peer.KeyBrokerProbe: "BrokerProbe",
	peer.KeyQuorum: "Quorum", peer.KeyRaftMessages: "RaftMessages",
	format.KeyDescribe: "DescribeFormatLevel", format.KeyRaise: "RaiseFormatLevel",
}

// APIName names an API as Kafka does, or one of our own. The log, the audit
// trail, the metrics and the manual all spell it so.
func APIName(key int16) string {
	return cmp.Or(ownAPIs[key], kafkaNames[kmsg.Key(key)], kmsg.NameForKey(key))
}

// kafkaNames has the APIs that kmsg spells otherwise than Kafka.
var kafkaNames = map[kmsg.Key]string{
	kmsg.LeaderAndISR:              "LeaderAndIsr",
	kmsg.SASLHandshake:             "SaslHandshake",
	kmsg.SASLAuthenticate:          "SaslAuthenticate",
	kmsg.InitProducerID:            "InitProducerId",
	kmsg.AllocateProducerIDs:       "AllocateProducerIds",
	kmsg.DescribeACLs:              "DescribeAcls",
	kmsg.CreateACLs:                "CreateAcls",
	kmsg.DeleteACLs:                "DeleteAcls",
	kmsg.AlterPartitionAssignments: "AlterPartitionReassignments",

	kmsg.DescribeUserSCRAMCredentials: "DescribeUserScramCredentials",
	kmsg.AlterUserSCRAMCredentials:    "AlterUserScramCredentials",
}

// errorName returns Kafka's name for a code, or else its number.
func errorName(code int16) string {
	switch known := kerr.TypedErrorForCode(code); {
	case known == nil:
		return "NONE"
	case known == kerr.NotLeaderForPartition:
		return "NOT_LEADER_OR_FOLLOWER"
	case known.Code == code:
		return known.Message
	}
	return strconv.Itoa(int(code))
}
