package group

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/assignor"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

// timing holds the settings that a group may override.
type timing struct{ session, heartbeat, assignment time.Duration }

func (g *consumerGroup) timing(s *coordinator.Step) timing {
	own, broker := s.Image.GroupConfig(g.id), &g.shard.settings
	pick := func(key string, fallback, least, most time.Duration) time.Duration {
		if text, set := own[key]; set {
			if ms, err := strconv.ParseInt(text, 10, 32); err == nil && ms >= 0 {
				return min(max(millis(int32(ms)), least), most)
			}
		}
		return fallback
	}
	return timing{
		session: pick("consumer.session.timeout.ms",
			broker.ConsumerSessionTimeout, broker.ConsumerMinSessionTimeout, broker.ConsumerMaxSessionTimeout),
		heartbeat: pick("consumer.heartbeat.interval.ms",
			broker.ConsumerHeartbeatInterval, broker.ConsumerMinHeartbeatInterval, broker.ConsumerMaxHeartbeatInterval),
		assignment: pick("consumer.assignment.interval.ms",
			broker.ConsumerAssignmentInterval, broker.ConsumerMinAssignmentInterval, broker.ConsumerMaxAssignmentInterval),
	}
}

// chooseAssignor returns the name that most members ask for, among those on offer.
func (sh *shard) chooseAssignor(votes tally) string {
	offered := tally{}
	for _, name := range sh.settings.ConsumerAssignors {
		offered.add(name, votes[name])
	}
	if len(offered) == 0 {
		return sh.settings.ConsumerAssignors[0]
	}
	return offered.winner()
}

// retarget follows changes to the topics, and computes a new target if the
// group needs one and the last is at least interval old. Many joins then share
// one run of the assignor.
func (g *consumerGroup) retarget(s *coordinator.Step, interval time.Duration) error {
	view := g.topics(s.Image)
	if view.hash != g.topicsHash {
		if err := s.Write(g.epochRecord(g.epoch+1, view.hash)); err != nil {
			return err
		}
	}
	// A negative age means that the previous coordinator's clock was ahead.
	age := s.Now.Sub(time.UnixMilli(g.targetTime))
	if g.targetEpoch >= g.epoch || age >= 0 && age < interval {
		return nil
	}
	name := g.shard.chooseAssignor(g.assignors)
	assign, ok := assignor.ByName(name)
	if !ok {
		return kafka.Errorf(kerr.UnsupportedAssignor, "ServerAssignor %s is not supported.", name)
	}
	members := make([]assignor.Member, 0, len(g.members))
	var previous *consumerMember
	var topics []kafka.UUID
	for _, m := range sortedValues(g.members) {
		if previous == nil || !sameSubscription(&previous.profile, &m.profile) {
			previous, topics = m, view.topicsOf(&m.profile)
		}
		members = append(members, assignor.Member{ID: m.id, InstanceID: orZero(m.InstanceID), Topics: topics, Current: g.targets[m.id]})
	}
	var records []coordinator.Record
	for i, target := range assign(members, view.sizes) {
		if m := members[i]; m.Current == nil || !maps.EqualFunc(target, m.Current, slices.Equal) {
			records = append(records, g.targetRecord(m.ID, setFromTarget(target)))
		}
	}
	return s.Write(append(records, g.targetEpochRecord(g.epoch, s.Now.UnixMilli()))...)
}

// reconcile takes m one step towards its target, and reports whether it moved.
func (g *consumerGroup) reconcile(s *coordinator.Step, m *consumerMember, reported partitionSet, resubscribed bool) (bool, error) {
	if m.state == schema.MemberStable && m.epoch == g.targetEpoch && !resubscribed {
		return false, nil
	}
	next, moved := reconciliation{
		target: g.wantedTarget(s, m), targetEpoch: g.targetEpoch, reported: reported,
		taken: func(p kafka.PartitionID) bool { return g.owners[p] > 0 },
	}.next(m.progress)
	if !moved {
		return false, nil
	}
	return true, s.Write(g.progressRecord(m.id, next))
}

// wantedTarget is m's target, less the topics that it has since left or that
// have been deleted.
func (g *consumerGroup) wantedTarget(s *coordinator.Step, m *consumerMember) partitionSet {
	view, target := g.topics(s.Image), partitionSet{}
	for topic, indexes := range g.targets[m.id] {
		if view.wants(&m.profile, topic) {
			target.add(topic, indexes)
		}
	}
	return target
}
