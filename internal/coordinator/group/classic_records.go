package group

import (
	"bytes"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
)

func (g *classicGroup) tombstones() []coordinator.Record {
	return []coordinator.Record{tombstone(classicKey(g.id))}
}

func classicKey(group string) *schema.GroupMetadataKey {
	return &schema.GroupMetadataKey{Version: schema.GroupMetadataKeyVersion, Group: group}
}

func (g *classicGroup) record() coordinator.Record {
	value := schema.GroupMetadataValue{
		Version:      schema.GroupMetadataValueVersion,
		ProtocolType: g.protocolType, Generation: g.generation, Protocol: g.protocol,
		Leader: orNull(g.leader), CurrentStateTimestamp: g.stateSince,
	}
	for _, m := range g.sortedMembers() {
		value.Members = append(value.Members, schema.GroupMetadataValueMember{
			MemberID: m.id, InstanceID: m.instanceID, ClientID: m.caller.ClientID, ClientHost: m.caller.Host,
			RebalanceTimeoutMillis: int32(m.rebalanceTimeout.Milliseconds()),
			SessionTimeoutMillis:   int32(m.sessionTimeout.Milliseconds()),
			Subscription:           metadataFor(m.protocols, orZero(g.protocol)),
			Assignment:             m.assignment,
		})
	}
	return newRecord(classicKey(g.id), &value)
}

func (sh *shard) replayClassic(id string, value *schema.GroupMetadataValue) {
	if value == nil {
		delete(sh.classic, id)
		return
	}
	if sh.loaded && sh.classic[id] != nil {
		return // The live group has just written this, and knows more.
	}
	g := newClassicGroup(sh, id)
	g.protocolType, g.protocol, g.leader = value.ProtocolType, value.Protocol, orZero(value.Leader)
	g.generation, g.stateSince = value.Generation, value.CurrentStateTimestamp
	for _, m := range value.Members {
		g.state = stateStable
		g.add(&classicMember{
			id: m.MemberID, instanceID: m.InstanceID, caller: Caller{ClientID: m.ClientID, Host: m.ClientHost},
			sessionTimeout: millis(m.SessionTimeoutMillis), rebalanceTimeout: millis(m.RebalanceTimeoutMillis),
			protocols:  []schema.ClassicProtocol{{Name: orZero(g.protocol), Metadata: bytes.Clone(m.Subscription)}},
			assignment: bytes.Clone(m.Assignment),
		})
	}
	sh.classic[id] = g
}
