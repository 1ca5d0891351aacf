package topicconfig

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// The broker settings that limit copying, in bytes a second. They can change at run time.
const (
	LeaderRateKey   = "leader.replication.throttled.rate"
	FollowerRateKey = "follower.replication.throttled.rate"
	MoveRateKey     = "replica.alter.log.dirs.io.max.bytes.per.second"
)

// RateKeys lists the three.
var RateKeys = []string{LeaderRateKey, FollowerRateKey, MoveRateKey}

// Rate is their domain. Its greatest value means no limit.
var Rate = AtLeast(Long, 1)

// ReplicaSet is a list of throttled replicas. A nil set is empty.
type ReplicaSet struct {
	all     bool
	members map[replica]bool
}

type replica struct{ partition, broker int32 }

// Has reports whether the set names that broker's replica of a partition.
func (s *ReplicaSet) Has(partition, broker int32) bool {
	return s != nil && (s.all || s.members[replica{partition, broker}])
}

var throttledReplicas = Domain{Type: List, refuse: func(value string) error {
	_, err := parseReplicaSet(value)
	return err
}}

func parseReplicaSet(value string) (*ReplicaSet, error) {
	// Appending to an empty list leaves an empty item with some tools.
	items := slices.DeleteFunc(SplitList(value), func(item string) bool { return item == "" })
	if len(items) == 0 {
		return nil, nil
	}
	set := &ReplicaSet{all: value == "*", members: make(map[replica]bool, len(items))}
	for _, item := range items {
		left, right, _ := strings.Cut(item, ":")
		partition, badPartition := strconv.ParseUint(left, 10, 31)
		broker, badBroker := strconv.ParseUint(right, 10, 31)
		if !set.all && (badPartition != nil || badBroker != nil) {
			return nil, errors.New("expected * or a list of partition:broker")
		}
		set.members[replica{int32(partition), int32(broker)}] = true
	}
	return set, nil
}
