package topicconfig

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// The domains of settings that tools expect to find, but that can only be off.
var (
	// TieredStorage is the domain of the switches that turn tiered storage on.
	TieredStorage = offOnly("tiered storage is not supported, so it cannot be turned on")

	deadLetterQueue   = offOnly("share groups, and so their dead-letter queues, are not supported")
	throttledReplicas = Domain{Type: List, refuse: refuseThrottledReplicas}
)

func offOnly(reason string) Domain {
	return Domain{Type: Boolean, refuse: func(value string) error {
		if strings.EqualFold(value, "true") {
			return errors.New(reason)
		}
		return nil
	}}
}

var replicaPattern = regexp.MustCompile(`^[0-9]+:[0-9]+$`)

func refuseThrottledReplicas(value string) error {
	replicas := SplitList(value)
	switch {
	case len(replicas) == 0:
		return nil
	case value != "*" && slices.ContainsFunc(replicas, func(r string) bool { return !replicaPattern.MatchString(r) }):
		return errors.New("expected * or a list of partition:broker")
	default:
		return errors.New("replication cannot be throttled, so the list must be empty")
	}
}
