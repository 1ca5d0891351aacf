package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// load takes settings as key=value words.
func load(t *testing.T, words string) *Config {
	t.Helper()
	return mustLoad(t, Sources{Overrides: strings.Fields(words)})
}

func mustLoad(t *testing.T, src Sources) *Config {
	t.Helper()
	c, err := Load(src)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server.properties")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestNoSettingsMakeOneLocalNode(t *testing.T) {
	for _, src := range []Sources{{}, {File: "single.properties"}} {
		c := mustLoad(t, src)
		expect(t, "id", c.NodeID(), 1)
		expect(t, "roles", []bool{c.IsBroker(), c.IsController()}, []bool{true, true})
		expect(t, "listeners", c.Listeners(), []Listener{
			{"PLAINTEXT", "localhost:9092", "localhost", 9092, false},
			{"CONTROLLER", "localhost:9093", "localhost", 9093, true},
		})
		expect(t, "seeds", c.Seeds(), []Seed{{1, "localhost:9093"}})
		expect(t, "directories", append(c.LogDirs(), c.MetadataDir()), []string{"data", "data"})
		expect(t, "session", c.Duration("broker.session.timeout.ms"), 3*time.Second)
		expect(t, "HTTP", c.String(keyHTTPAddress), "127.0.0.1:9404")
		expect(t, "topic defaults", c.TopicDefaults(), map[string]string{})
		expect(t, "warnings", c.Warnings(), nil)
	}
}

func TestTopicDefaultsTakeTopicNamesAndUnits(t *testing.T) {
	for words, want := range map[string]map[string]string{
		"log.roll.hours=2":                              {"segment.ms": "7200000"},
		"log.roll.hours=2 log.roll.ms=5":                {"segment.ms": "5"},
		"message.max.bytes=9 min.insync.replicas=2":     {"max.message.bytes": "9", "min.insync.replicas": "2"},
		"log.flush.interval.messages=1 segment.bytes=9": {"flush.messages": "1"},
	} {
		expect(t, words, load(t, words).TopicDefaults(), want)
	}
}

func TestDirectoriesFollowTheRoles(t *testing.T) {
	for words, want := range map[string][]string{ // The log directories, then that for metadata.
		"node.id=7 log.dirs=/a/,/ab":              {"/a", "/ab", "/a"},
		"log.dir=/old":                            {"/old", "/old"},
		"log.dir=/old log.dirs=/new":              {"/new", "/new"},
		"log.dirs=/a metadata.log.dir=/m":         {"/a", "/m"},
		"log.dirs=a metadata.log.dir=../config/a": {"a", "a"},
		"log.dirs=/a process.roles=controller":    {"/a"},
	} {
		c := load(t, words)
		expect(t, words, append(c.LogDirs(), c.MetadataDir()), want)
	}
}

func TestBrokerIDStandsInForNodeID(t *testing.T) {
	expect(t, "id", load(t, "broker.id=0").NodeID(), 0)
}

func TestIgnoredKeysAreNamedButTheirValuesAreNot(t *testing.T) {
	c := load(t, "num.io.threads=8 num.partitons=3 segment.bytes=9 ssl.key.password=hunter2 listener.name.a.ssl.key.password=hunter2 "+
		"node.id::x=1 listeners.extra=1 authorizer.class.name= zookeeper.connect=zk:2181 controller.quorum.voters=1@localhost:9093")
	expect(t, "warnings", c.Warnings(), []string{
		"listener.name.a.ssl.key.password: has no effect, because this node has no such listener or mechanism",
		"ssl.key.password: has no effect, because no listener uses TLS",
		"listeners.extra: is not a known setting and is ignored",
		"node.id::x: is not a known setting and is ignored",
		"num.io.threads: is a Kafka setting that has no effect in Highwater",
		"num.partitons: is not a known setting and is ignored; did you mean num.partitions?",
		"segment.bytes: is a topic's setting and is ignored here; the default for topics is log.segment.bytes",
		"zookeeper.connect: is from Kafka with ZooKeeper and is ignored; remove it",
	})
}

func TestQuotesAreKeptAsInKafkaButPointedOut(t *testing.T) {
	c := load(t, `log.dirs="data"`)
	expect(t, "directories", c.LogDirs(), []string{`"data"`})
	expect(t, "warnings", c.Warnings(), []string{"log.dirs: is in quotes, which count as part of the value"})
}

func TestSettingsHaveKafkasNamesOrOurPrefix(t *testing.T) {
	seen := make(map[string]bool)
	for _, s := range settings {
		if seen[s.name] || isKafkaKey(s.name) == strings.HasPrefix(s.name, "highwater.") {
			t.Errorf("%s is listed twice, or is neither Kafka's nor ours", s.name)
		}
		seen[s.name] = true
	}
}

func TestAskingForAnUnknownKeyPanics(t *testing.T) {
	c := load(t, "no.such.key=1")
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	c.Int("no.such.key")
}

func TestBadSettingsAreRefusedInOneLineThatNamesTheKey(t *testing.T) {
	const (
		voter  = " controller.quorum.voters=1@localhost:9093"
		sasl   = "listeners=SASL_PLAINTEXT://:1"
		broker = " process.roles=broker node.id=2" + voter
		two    = " listeners=A://:1,B://:2 listener.security.protocol.map=A:PLAINTEXT,B:PLAINTEXT"
	)
	for _, tc := range []struct{ words, key, says string }{
		{"node.id", "--override", "key=value"},
		{"=1", "--override", "key=value"},
		{"node.id=one", keyNodeID, "whole number"},
		{`node.id="1"`, keyNodeID, "quotes count"},
		{`listeners='PLAINTEXT://:1'`, keyListeners, "quotes count"},
		{"node.id=#1", keyNodeID, "line of its own"},
		{"node.id=-1", keyNodeID, "from 0"},
		{"node.id=2147483648", keyNodeID, "to 2147483647"},
		{"node.id=", keyNodeID, "whole number"},
		{"node.id=1 broker.id=2", keyBrokerID, "differs"},
		{"process.roles=leader", keyRoles, "broker, controller"},
		{"process.roles=", keyRoles, "empty"},
		{`highwater.cluster.id=a\b`, keyClusterID, "letters"},
		{"delete.topic.enable=yes", "delete.topic.enable", "true, false"},
		{"log.segment.bytes=1024", "log.segment.bytes", "from 1048576"},
		{"log.roll.hours=0", "log.roll.hours", "from 1"},
		{"broker.heartbeat.interval.ms=3000", "broker.heartbeat.interval.ms", "fenced"},
		{"broker.session.timeout.ms=400", "broker.session.timeout.ms", "fenced"},
		{"replica.lag.time.max.ms=499", "replica.lag.time.max.ms", "out of sync"},
		{"replica.socket.timeout.ms=499", "replica.socket.timeout.ms", "time out"},
		{"queued.max.request.bytes=1000", "queued.max.request.bytes", "not fit"},
		{"group.max.session.timeout.ms=5000", "group.max.session.timeout.ms", "could join"},
		{"group.consumer.heartbeat.interval.ms=500", "group.consumer.heartbeat.interval.ms", "out of bounds"},
		{"group.consumer.max.assignment.interval.ms=0", "group.consumer.max.assignment.interval.ms", "out of bounds"},
		{"group.consumer.assignors=", keyAssignors, "empty"},
		{"group.consumer.assignors=uniform,com.example.Mine", keyAssignors, "range"},

		{"log.dirs=,", keyLogDirs, "no directory"},
		{"log.dirs=a,./a/", keyLogDirs, "twice"},
		{"log.dirs=a/b,a", keyLogDirs, "inside"},
		{"log.dirs=a metadata.log.dir=a/m", keyMetadataDir, "inside"},

		{"listeners=localhost:9092", keyListeners, "NAME://host:port"},
		{"listeners=PLAINTEXT://localhost", keyListeners, "host:port"},
		{"listeners=PLAINTEXT://::1:9092", keyListeners, "IPv6"},
		{"listeners=PLAINTEXT://${HOST}:9092", keyListeners, "host name"},
		{"listeners=PLAINTEXT://:65536", keyListeners, "1 to 65535"},
		{"listeners=PLAINTEXT://:0", keyListeners, "1 to 65535"},
		{"listeners=PLAINTEXT://:1,plaintext://:2", keyListeners, "twice"},
		{"listeners=PLAINTEXT://:9093", keyListeners, "both use port 9093"},
		{"listeners=PLAINTEXT://0.0.0.0:1,CONTROLLER://[::1]:1", keyListeners, "both use port 1"},
		{"listeners=CONTROLLER://:9093", keyListeners, "no listener for clients"},
		{"listeners=PLAINTEXT://:1 process.roles=controller", keyListeners, "lacks broker"},
		{"listeners=PLAINTEXT://:1,CONTROLLER://:2" + broker, keyListeners, "lacks controller"},
		{"listeners=PLAINTEXT://:1 controller.listener.names=RAFT", keyListeners, "lacks RAFT://"},
		{"controller.quorum.bootstrap.servers=a:9093,b:9093", keyListeners, "lacks CONTROLLER://"},
		{"controller.listener.names=", keyControllerNames, "listener names"},
		{"advertised.listeners=PLAINTEXT://0.0.0.0:9092", keyAdvertised, "nobody can connect"},
		{"advertised.listeners=PLAINTEXT://[::]:9092", keyAdvertised, "nobody can connect"},
		{"listeners=PLAINTEXT://:1 advertised.listeners=OTHER://a:1", keyAdvertised, "OTHER is not in listeners"},
		{"listeners=INTERNAL://:1", keyProtocolMap, "INTERNAL:PLAINTEXT"},
		{"listener.security.protocol.map=A:TLS", keyProtocolMap, "NAME:PROTOCOL"},
		{"listener.security.protocol.map=A:SSL,a:PLAINTEXT", keyProtocolMap, "twice"},
		{two, keyInterBroker, "(A, B)"},
		{"inter.broker.listener.name=CONTROLLER", keyInterBroker, "(PLAINTEXT)"},
		{"inter.broker.listener.name=PLAINTEXT security.inter.broker.protocol=PLAINTEXT", keyInterBroker, "together"},
		{"highwater.http.address=9404", keyHTTPAddress, "host:port"},
		{"highwater.http.address=:9092", keyHTTPAddress, "PLAINTEXT"},

		{"controller.quorum.voters=localhost:9093", keyVoters, "id@host:port"},
		{"controller.quorum.voters=1@0.0.0.0:9093", keyVoters, "no host"},
		{"controller.quorum.voters=1@a:1,1@b:1", keyVoters, "node 1 is listed twice"},
		{"controller.quorum.voters=1@a:1,2@A:1", keyVoters, "A:1 is listed twice"},
		{"controller.quorum.bootstrap.servers=1@a:1", keyBootstrap, "host name"},
		{"node.id=2" + voter, keyVoters, "does not list this node"},
		{"process.roles=broker" + voter, keyVoters, "lacks controller"},
		{"process.roles=broker", keyVoters, "to find its cluster"},

		{"listeners=SSL://:9094", keyKeyStore, "SSL speaks TLS"},
		{"listener.security.protocol.map=CONTROLLER:SSL listener.name.plaintext.ssl.keystore.location=a", keyKeyStore, "CONTROLLER speaks TLS"},
		{"highwater.http.ssl.enable=true", keyKeyStore, "HTTP speaks TLS"},
		{"listeners=SSL://:9094 listener.name.ssl.ssl.client.auth=yes", "listener.name.ssl.ssl.client.auth", "not among"},
		{"security.inter.broker.protocol=SSL", keyInterBrokerProtocol, `not "SSL"`},
		{"listeners=SSL://:1 listener.security.protocol.map=SSL:PLAINTEXT security.inter.broker.protocol=SSL", keyInterBrokerProtocol, "uses PLAINTEXT"},
		{sasl, keyMechanisms, "must list"},
		{sasl + " sasl.enabled.mechanisms=PLAIN,GSSAPI", keyMechanisms, `"GSSAPI" is not supported`},
		{sasl + " sasl.enabled.mechanisms=PLAIN listener.name.sasl_plaintext.sasl.enabled.mechanisms=OAUTHBEARER",
			"listener.name.sasl_plaintext.sasl.enabled.mechanisms", "OAUTHBEARER"},
		{sasl + " sasl.enabled.mechanisms=PLAIN sasl.mechanism.inter.broker.protocol=GSSAPI", keyInterBrokerMechanism, "GSSAPI"},
		{sasl + " sasl.enabled.mechanisms=PLAIN sasl.mechanism.inter.broker.protocol=SCRAM-SHA-256", keyInterBrokerMechanism, "is not in"},
		{"listener.security.protocol.map=CONTROLLER:SASL_SSL" + broker, keyControllerMechanism, "to log in to CONTROLLER"},
		{"listener.name.a.plain.sasl.server.callback.handler.class=Ldap", "listener.name.a.plain.sasl.server.callback.handler.class", "Ldap"},
		{"principal.builder.class=Mine", "principal.builder.class", "Mine"},
		{"authorizer.class.name=kafka.security.authorizer.AclAuthorizer", keyAuthorizer, "among " + standardAuthorizer},
		{"config.providers=env sasl.jaas.config=${env:JAAS}", keyJAAS, "config.providers"},
		{"zookeeper.connect=zk:2181", keyZooKeeper, keyVoters},
	} {
		_, err := Load(Sources{Overrides: strings.Fields(tc.words)})
		if err == nil {
			t.Errorf("%s: accepted", tc.words)
		} else if line := err.Error(); !strings.HasPrefix(line, tc.key+": ") || !strings.Contains(line, tc.says) || strings.Contains(line, "\n") {
			t.Errorf("%s: got %q, want one line about %s that says %q", tc.words, line, tc.key, tc.says)
		}
	}
}
