//go:build conformance

package conformance

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/topicconfig"
)

// Rows of the manual.
const (
	brokerDescription = "A broker's description"
	dynamicSettings   = "Dynamic broker settings"
	removingMinISR    = "Removing the cluster's `min.insync.replicas`"
)

var brokerDifferences = []allowance{
	{dynamicSettings, difference{"[*].ReadOnly", "false", "true"}},
	{"`broker.heartbeat.interval.ms`, `broker.session.timeout.ms`", difference{"[broker.heartbeat.interval.ms].Value", "2000", "500"}},
	{"`broker.heartbeat.interval.ms`, `broker.session.timeout.ms`", difference{"[broker.session.timeout.ms].Value", "9000", "3000"}},
	{"No settings at all", difference{"[log.dir].Value", "/tmp/kafka-logs", "./data"}},
	{"`max.connections`, `max.connections.per.ip` or `max.connection.creation.rate` unset", difference{"[max.connection.creation.rate].Value", "2147483647", "10000"}},

	{brokerDescription, difference{"[advertised.listeners].Value", "*://<broker 1>", "CONTROLLER://<controller 1>,*://<broker 1>"}},
	{brokerDescription, difference{"[inter.broker.listener.name].Value", "null", "PLAINTEXT"}},
	{brokerDescription, difference{"[metadata.log.dir].Value", "null", "<node 1>/data"}},
	{brokerDescription, difference{"[allow.everyone.if.no.acl.found]", "absent", "{* Value:false *}"}},
	{brokerDescription, difference{"[super.users]", "absent", "{* Value:null *}"}},
	{brokerDescription, difference{"[broker.id].Source", "STATIC_BROKER_CONFIG", "DEFAULT_CONFIG"}},
	{brokerDescription, difference{"[*].Value", `""`, "null"}},
	{brokerDescription, difference{"[sasl.*].Value", "GSSAPI", "null"}},
	{brokerDescription, difference{"[principal.builder.class].Value", "*PrincipalBuilder", "null"}},
	{brokerDescription, difference{"[listener.security.protocol.map].Value", "*PLAINTEXT:PLAINTEXT*", "null"}},

	{"The type of a broker's setting", difference{"[*.class].ConfigType", "CLASS", "STRING"}},
	{"The type of a broker's setting", difference{"[default.replication.factor].ConfigType", "INT", "SHORT"}},
	{"The type of a broker's setting", difference{"[listener.security.protocol.map].ConfigType", "STRING", "LIST"}},
	{"`super.users` in a description", difference{"[super.users].Value", "null", "User:admin;User:node"}},
	{"`super.users` in a description", difference{"[super.users].IsSensitive", "true", "false"}},
	{"`super.users` in a description", difference{"[super.users].ConfigType", "UNKNOWN", "STRING"}},
}

// brokerSettingNames returns those that Highwater describes on plain, apart from its own.
func brokerSettingNames() (names []string) {
	if err := plain.start(); err != nil {
		panic(err)
	}
	if err := newSide(plain.highwater, "").tell(func(s *side) {
		for _, c := range atNewest(s, firstBroker.describe()).Resources[0].Configs {
			if !strings.HasPrefix(c.Name, "highwater.") {
				names = append(names, c.Name)
			}
		}
	}); err != nil {
		panic(err)
	}
	return names
}

func TestBrokerSettings(t *testing.T) {
	cases := api(t, kmsg.IncrementalAlterConfigs)

	cases.alone().story("a topic inherits from its broker and the cluster", func(s *side) {
		const key = "log.retention.ms"
		orders := topicResource(s.createTopic("orders", 1).name)
		for _, request := range []*kmsg.IncrementalAlterConfigsRequest{
			clusterDefaults.edit(setTo(key, "700000000")), firstBroker.edit(setTo(key, "800000000")),
			clusterDefaults.edit(unset(key)), firstBroker.edit(unset(key)),
		} {
			change(s, request)
			ask(s, orders.describe("retention.ms"))
			ask(s, firstBroker.describe(key, "log.retention.minutes", "log.retention.hours"))
			ask(s, clusterDefaults.describe(key))
		}
	})

	cases.alone().story("throttles", func(s *side) {
		s.differs("A throttle rate of 0", "*=0", "NONE", "INVALID_REQUEST")
		for _, key := range topicconfig.RateKeys {
			try(s, key+"=-1", firstBroker.check(setTo(key, "-1")))
			try(s, key+"=0", firstBroker.check(setTo(key, "0")))
			change(s, firstBroker.edit(setTo(key, "1000000000")))
			ask(s, firstBroker.describe(key))
			change(s, firstBroker.edit(unset(key)))
		}
	})

	cases.newest().story("the defaults for topics", func(s *side) {
		for _, setting := range topicconfig.Settings {
			if key := setting.BrokerName; key != "" {
				try(s, key+" for all", clusterDefaults.check(setTo(key, setting.Default)))
				try(s, key+" for one", firstBroker.check(setTo(key, setting.Default)))
				try(s, key+"=x", clusterDefaults.check(setTo(key, "x")))
			}
		}
	})

	cases.story("refusals", func(s *side) {
		for _, label := range []string{"cordon", "threads", "unknown"} {
			s.differs(dynamicSettings, label, "NONE", "INVALID_REQUEST")
		}
		s.differs(removingMinISR, "no min ISR", "INVALID_CONFIG", "NONE")
		for label, request := range inOrder(map[string]*kmsg.IncrementalAlterConfigsRequest{
			"read-only":          firstBroker.check(setTo("node.id", "2")),
			"read-only, deleted": firstBroker.check(unset("node.id")),
			"in hours":           clusterDefaults.check(setTo("log.retention.hours", "1")),
			"out of range":       clusterDefaults.check(setTo("log.segment.bytes", "1")),
			"no list":            clusterDefaults.check(appendTo("log.segment.bytes", "1")),
			"a list":             clusterDefaults.check(appendTo("log.cleanup.policy", "compact")),
			"no value":           clusterDefaults.check(configEdit{Name: "log.segment.bytes"}),
			"unknown":            clusterDefaults.check(setTo("colour", "red")),
			"threads":            clusterDefaults.check(setTo("log.cleaner.threads", "2")),
			"cordon":             firstBroker.check(setTo("cordoned.log.dirs", "*")),
			"no min ISR":         clusterDefaults.check(unset("min.insync.replicas")),
		}) {
			try(s, label, request)
		}
	})

	cases.on(trio).story("through another broker", func(s *side) {
		s.differs("Altering one broker's settings", "settings", "INVALID_REQUEST", "NONE")
		try(s.dial(2), "settings", firstBroker.check(setTo("log.retention.ms", "700000000")))
		ask(s.dial(2), firstBroker.describe("node.id"))
	})

	cases.story("loggers", func(s *side) {
		for _, edit := range []configEdit{setTo("root", "WARN"), setTo("root", "warn"), setTo("root", "LOUD"), setTo("colour", "INFO"), appendTo("root", "INFO")} {
			try(s, edit.Op.String()+" "+edit.Name+"="+*edit.Value, firstLoggers.check(edit))
		}
		ask(s, firstLoggers.check(unset("root")))
		ask(s, firstLoggers.check(unset("colour")))
		ask(s, firstLoggers.check(configEdit{Name: "root"}))
		ask(s, firstLoggers.check(setTo("root", "WARN"), setTo("root", "INFO")))
	})

	cases.alone().story("the root logger's level", func(s *side) {
		before := *quietly(s, firstLoggers.describe("root")).Resources[0].Configs[0].Value
		ask(s, firstLoggers.edit(setTo("root", "ERROR")))
		ask(s, firstLoggers.describe("root"))
		ask(s, firstLoggers.edit(setTo("root", before)))
	})
}
