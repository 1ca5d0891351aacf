package group

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

// joiner is a JoinGroup request on its way through a shard.
type joiner struct {
	*kmsg.JoinGroupRequest
	caller    Caller
	protocols []schema.ClassicProtocol
	reply     waiter[kmsg.JoinGroupResponse]
}

func (j joiner) rebalanceTimeoutMs() int32 {
	if j.Version == 0 || j.RebalanceTimeoutMillis < 0 {
		return j.SessionTimeoutMillis
	}
	return j.RebalanceTimeoutMillis
}

// needsID reports whether the client must come back with an id before it joins.
func (j joiner) needsID() bool { return j.MemberID == "" && j.InstanceID == nil && j.Version >= 4 }

func (j joiner) newMemberID() string {
	prefix, suffix := j.caller.ClientID, "-"+randomID()
	if j.InstanceID != nil {
		prefix = *j.InstanceID
	}
	return prefix[:min(len(prefix), maxStringBytes-len(suffix))] + suffix
}

// randomID returns a UUID in the dashed form that classic member ids end with.
func randomID() string {
	id := kafka.NewUUID()
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (j joiner) validate(s Settings) error {
	if session := millis(j.SessionTimeoutMillis); session < s.MinSessionTimeout || session > s.MaxSessionTimeout {
		return kerr.InvalidSessionTimeout
	}
	if max(len(j.MemberID), len(orZero(j.InstanceID)), len(j.ProtocolType)) > maxStringBytes ||
		slices.ContainsFunc(j.protocols, func(p schema.ClassicProtocol) bool { return len(p.Name) > maxStringBytes }) {
		return kerr.InvalidRequest
	}
	return nil
}
