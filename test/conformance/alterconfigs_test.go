//go:build conformance

package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/topicconfig"
)

func TestAlterConfigs(t *testing.T) {
	cases := api(t, kmsg.AlterConfigs)

	cases.story("replaces a topic's settings", func(s *side) {
		orders := topicResource(s.createTopic("orders", 1, "retention.ms=1000000").name)
		validated := orders.replace(setTo("flush.ms", "5"))
		validated.ValidateOnly = true
		for _, request := range []*kmsg.AlterConfigsRequest{
			validated, orders.replace(setTo("flush.ms", "7")), orders.replace(setTo("retention.ms", "9"), setTo("colour", "red")), orders.replace(),
		} {
			change(s, request)
			ask(s, orders.describe("retention.ms", "flush.ms"))
		}
	})

	cases.story("replaces a group's settings", func(s *side) {
		readers := groupResource(s.name("readers"))
		for _, edits := range [][]configEdit{{setTo("consumer.session.timeout.ms", "50000")}, {setTo("consumer.heartbeat.interval.ms", "6000")}, nil} {
			change(s, readers.replace(edits...))
			ask(s, readers.describe(groupSettingNames...))
		}
	})

	cases.story("refusals", func(s *side) {
		orders := topicResource(s.createTopic("orders", 1).name)
		ask(s, orders.replace(unset("flush.ms")))
		ask(s, orders.replace(setTo("flush.ms", "1"), setTo("flush.ms", "2")))
		for _, r := range unalterable(s) {
			ask(s, r.replace(setTo("flush.ms", "1")))
		}
		ask(s, firstLoggers.replace(setTo("root", "INFO")))
		ask(s, &kmsg.AlterConfigsRequest{})
	})

	cases.newest().story("a resource named twice", func(s *side) {
		s.differs("AlterConfigs names a resource twice", "twice", "no reply", "INVALID_REQUEST")
		twice := topicResource(s.createTopic("orders", 1).name).replace()
		twice.Resources = append(twice.Resources, twice.Resources...)
		c := s.dial(1)
		c.patience = 3 * time.Second
		try(c, "twice", twice)
	})

	cases.alone().story("replaces a broker's settings", func(s *side) {
		s.cleanup(func() { atNewest(s, firstBroker.replace()) })
		for _, edits := range [][]configEdit{{setTo("log.index.interval.bytes", "5000")}, {setTo("node.id", "2")}, nil} {
			change(s, firstBroker.replace(edits...))
			ask(s, firstBroker.describe("log.index.interval.bytes"))
		}
	})
}

func unalterable(s *side) []configResource {
	return []configResource{
		topicResource(s.name("absent")), topicResource(s.name("a b")), topicResource(""), groupResource(""),
		{firstBroker.kind, "77"}, {firstBroker.kind, "one"}, {firstBroker.kind, "-1"}, {firstLoggers.kind, "77"}, {firstLoggers.kind, ""}, {0, "x"}, {64, "x"},
	}
}

func TestIncrementalAlterConfigs(t *testing.T) {
	cases := api(t, kmsg.IncrementalAlterConfigs)

	cases.story("edits a topic's settings", func(s *side) {
		const policy, throttled = "cleanup.policy", "leader.replication.throttled.replicas"
		orders := topicResource(s.createTopic("orders", 1, "retention.ms=1000000").name)
		for _, request := range []*kmsg.IncrementalAlterConfigsRequest{
			orders.check(setTo("flush.ms", "5")),
			orders.edit(setTo("flush.ms", "7"), appendTo(policy, "compact"), appendTo(throttled, "0:1,1:1")),
			orders.edit(unset("retention.ms"), appendTo(policy, "delete"), subtractFrom(throttled, "0:1,5:5")),
			orders.edit(unset("flush.ms"), setTo("colour", "red")),
			orders.edit(unset("colour"), subtractFrom(policy, "compact,delete")),
		} {
			change(s, request)
			ask(s, orders.describe("retention.ms", "flush.ms", policy, throttled))
		}
	})

	cases.story("refusals", func(s *side) {
		orders := topicResource(s.createTopic("orders", 1).name)
		for _, edits := range [][]configEdit{
			{{Name: "flush.ms"}}, {setTo("flush.ms", "1"), unset("flush.ms")}, {appendTo("flush.ms", "1")}, {subtractFrom("colour", "red")},
			{appendTo("cleanup.policy", "shred")}, {setTo("min.compaction.lag.ms", "9"), setTo("max.compaction.lag.ms", "8")},
			{setTo("", "1")}, nil,
		} {
			ask(s, orders.edit(edits...))
		}
		s.differs("An unknown operation on a setting", "operation", "UNKNOWN_SERVER_ERROR", "INVALID_REQUEST")
		try(s, "operation", orders.edit(configEdit{Name: "flush.ms", Op: 9, Value: new("1")}))
		twice := orders.edit()
		twice.Resources = append(twice.Resources, twice.Resources...)
		ask(s, twice)
		for _, r := range unalterable(s) {
			ask(s, r.edit(setTo("flush.ms", "1")))
		}
		ask(s, topicResource(s.name("absent")).edit(setTo("flush.ms", "soon")))
		ask(s, &kmsg.IncrementalAlterConfigsRequest{})
	})

	cases.newest().story("the values of each topic setting", func(s *side) {
		s.differs("`errors.deadletterqueue.group.enable=true`", "errors.deadletterqueue.group.enable=true", "NONE", "INVALID_CONFIG")
		s.differs("`min.cleanable.dirty.ratio=NaN`", "min.cleanable.dirty.ratio=NaN", "NONE", "INVALID_CONFIG")
		orders := topicResource(s.createTopic("orders", 1).name)
		for _, setting := range topicconfig.Settings {
			for _, value := range valuesToTry(setting.Domain) {
				try(s, setting.Name+"="+value, orders.check(setTo(setting.Name, value)))
			}
		}
	})

	cases.story("edits a group's settings", func(s *side) {
		s.differs("Group settings", "share.isolation.level=read_committed", "NONE", "INVALID_CONFIG")
		const timeout, interval = "consumer.session.timeout.ms", "consumer.heartbeat.interval.ms"
		readers := groupResource(s.name("readers"))
		for _, edit := range []configEdit{
			setTo(timeout, "44999"), setTo(timeout, "60001"), setTo(timeout, "soon"), setTo(timeout, "0"), setTo(interval, "4999"), setTo(interval, "15001"),
			setTo("consumer.assignment.interval.ms", "-1"), setTo("consumer.assignment.interval.ms", "999999"),
			appendTo(timeout, "1"), setTo("colour", "red"), setTo("share.isolation.level", "read_committed"),
		} {
			try(s, edit.Name+"="+*edit.Value, readers.check(edit))
		}
		for _, edit := range []configEdit{setTo(timeout, "60000"), unset(timeout)} {
			change(s, readers.edit(edit))
			ask(s, readers.describe(timeout))
		}
	})
}

// valuesToTry returns those at and around the edges of a domain.
func valuesToTry(d topicconfig.Domain) []string {
	values := append([]string{"", "x"}, d.Choices...)
	switch d.Type {
	case topicconfig.Boolean:
		return append(values, "true", "False", "1")
	case topicconfig.String:
		return append(values, "GZIP", "createtime", " lz4 ")
	case topicconfig.List:
		return append(values, "*", "0:1", "0:1,0:1", "0:1,,1:1", "0:1,*", "-1:1", "delete,delete", "delete,", "Delete")
	case topicconfig.Double:
		values = append(values, "0.5", "1e-1", "1.5", "NaN")
	}
	return append(values, "-2", "-1", "0", "1.0", fmt.Sprint(d.Min-1), fmt.Sprint(d.Min), fmt.Sprint(d.Max), fmt.Sprint(uint64(d.Max)+1))
}
