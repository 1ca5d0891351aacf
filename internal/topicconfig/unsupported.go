package topicconfig

import (
	"errors"
	"strings"
)

// The domains of settings that tools expect to find, but that can only be off.
var (
	// TieredStorage is the domain of the switches that turn tiered storage on.
	TieredStorage = offOnly("tiered storage is not supported, so it cannot be turned on")

	// TwoPhaseCommit is that of the switch for transactions with an outside coordinator.
	TwoPhaseCommit = offOnly("two-phase commit is not supported, so it cannot be turned on")

	deadLetterQueue = offOnly("share groups, and so their dead-letter queues, are not supported")
)

func offOnly(reason string) Domain {
	return Domain{Type: Boolean, refuse: func(value string) error {
		if strings.EqualFold(value, "true") {
			return errors.New(reason)
		}
		return nil
	}}
}
