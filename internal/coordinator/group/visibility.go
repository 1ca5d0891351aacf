package group

import (
	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// Under access control, a pattern takes in only the topics that all of its
// subscribers may describe. No record says who a member is, so a new coordinator
// learns that from heartbeats. Until it has heard from one subscriber, a pattern
// keeps the topics that the group has, and a failover causes no rebalance.

// visibility returns, for a pattern, the test of a topic that it matches.
type visibility func(pattern string) func(*metadata.Topic) bool

func (g *consumerGroup) visibleTo(pattern string) func(*metadata.Topic) bool {
	mayDescribe := g.shard.settings.MayDescribe
	if mayDescribe == nil {
		return func(*metadata.Topic) bool { return true }
	}
	subscribers := map[auth.Identity]bool{}
	for _, m := range g.members {
		if m.identity.Principal != "" && orZero(m.SubscribedTopicRegex) == pattern {
			subscribers[m.identity] = true
		}
	}
	if len(subscribers) == 0 {
		return g.isAssigned
	}
	return func(topic *metadata.Topic) bool {
		for who := range subscribers {
			if !mayDescribe(who, topic.Name) {
				return false
			}
		}
		return true
	}
}

func (g *consumerGroup) isAssigned(topic *metadata.Topic) bool {
	for _, target := range g.targets {
		if len(target[topic.ID]) > 0 {
			return true
		}
	}
	return false
}

// recognize notes who sent m's latest heartbeat.
func (g *consumerGroup) recognize(m *consumerMember, who auth.Identity) {
	if g.shard.settings.MayDescribe == nil || m.identity == who {
		return
	}
	m.identity = who
	if orZero(m.SubscribedTopicRegex) != "" {
		g.view = nil
	}
}
