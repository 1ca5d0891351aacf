package liveconfig

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// groupSetting is a setting that the group coordinator honours.
type groupSetting struct {
	name, help string
	// The broker settings that give its default and its bounds.
	fallback, lowest, highest string
}

var (
	assignmentInterval = groupSetting{
		name:     "consumer.assignment.interval.ms",
		help:     "The least time between two assignments of the group's partitions, under the consumer protocol.",
		fallback: "group.consumer.assignment.interval.ms",
		lowest:   "group.consumer.min.assignment.interval.ms",
		highest:  "group.consumer.max.assignment.interval.ms",
	}
	heartbeatInterval = groupSetting{
		name:     "consumer.heartbeat.interval.ms",
		help:     "How often the group's members send heartbeats, under the consumer protocol.",
		fallback: "group.consumer.heartbeat.interval.ms",
		lowest:   "group.consumer.min.heartbeat.interval.ms",
		highest:  "group.consumer.max.heartbeat.interval.ms",
	}
	sessionTimeout = groupSetting{
		name:     "consumer.session.timeout.ms",
		help:     "A member that is silent this long is removed from the group, under the consumer protocol.",
		fallback: "group.consumer.session.timeout.ms",
		lowest:   "group.consumer.min.session.timeout.ms",
		highest:  "group.consumer.max.session.timeout.ms",
	}
	groupSettings = []groupSetting{assignmentInterval, heartbeatInterval, sessionTimeout}
)

func (n Node) describeGroup(own map[string]string) (entries []Entry) {
	for _, s := range groupSettings {
		fallback, _ := n.setting(s.fallback)
		from := origins(nil).withStored(own, s.name, kmsg.ConfigSourceGroupConfig)
		entries = append(entries, newEntry(s.name, n.bounds(s), s.help, n.withStatic(from, fallback)))
	}
	return entries
}

func (n Node) bounds(s groupSetting) topicconfig.Domain {
	return topicconfig.Between(topicconfig.Int, n.number(s.lowest), n.number(s.highest))
}

func (n Node) number(name string) int64 {
	s, _ := n.setting(name)
	value, _ := strconv.ParseInt(s.Value, 10, 64) // It was checked at the start.
	return value
}

func (n Node) checkGroupValue(name, value string) error {
	for _, s := range groupSettings {
		if s.name != name {
			continue
		}
		if err := n.bounds(s).Check(value); err != nil {
			return kafka.Errorf(kerr.InvalidConfig, "%s: %w", name, err)
		}
		return nil
	}
	return kafka.Errorf(kerr.InvalidConfig, "unknown or unsupported group setting %.100q", name)
}

func (n Node) checkGroupRelations(own map[string]string) error {
	effective := func(s groupSetting) int64 {
		if value, err := strconv.ParseInt(own[s.name], 10, 64); err == nil {
			return value
		}
		return n.number(s.fallback)
	}
	if effective(heartbeatInterval) >= effective(sessionTimeout) {
		return kafka.Errorf(kerr.InvalidConfig, "%s must be below %s", heartbeatInterval.name, sessionTimeout.name)
	}
	return nil
}
