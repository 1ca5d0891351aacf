package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// network sums up how a node is reached, and whom it reaches.
func network(c *Config) string {
	var parts []string
	for _, l := range c.Listeners() {
		name := l.Name
		if l.Controller {
			name += "*"
		}
		parts = append(parts, fmt.Sprintf("%s %s as %s", name, l.BindAddress, l.AdvertisedAddress()))
	}
	return fmt.Sprintf("%s; via %q and %q; seeds %v", strings.Join(parts, ", "), c.InterBrokerListener(), c.ControllerListener(), c.Seeds())
}

func TestListenersAreCompletedFromWhatIsGiven(t *testing.T) {
	hostname, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	const alone = `CONTROLLER* localhost:9093 as localhost:9093; via "PLAINTEXT" and "CONTROLLER"; seeds [{1 localhost:9093}]`
	for name, tc := range map[string]struct{ words, want string }{
		"an empty host advertises the machine": {
			"listeners=PLAINTEXT://:19092",
			"PLAINTEXT :19092 as <host>:19092, " + alone,
		},
		"so does 0.0.0.0, but a lone controller stays local": {
			"listeners=PLAINTEXT://0.0.0.0:1,CONTROLLER://:2",
			`PLAINTEXT 0.0.0.0:1 as <host>:1, CONTROLLER* :2 as localhost:2; via "PLAINTEXT" and "CONTROLLER"; seeds [{1 localhost:2}]`,
		},
		"only an advertised address": {
			"advertised.listeners=PLAINTEXT://kafka:29092",
			"PLAINTEXT :29092 as kafka:29092, " + alone,
		},
		"advertising loopback does not open the machine": {
			"advertised.listeners=PLAINTEXT://127.0.0.1:29092",
			"PLAINTEXT 127.0.0.1:29092 as 127.0.0.1:29092, " + alone,
		},
		"voters, and no listeners": {
			"node.id=2 controller.quorum.voters=1@a:7,2@b:8 advertised.listeners=PLAINTEXT://b:9092",
			`PLAINTEXT :9092 as b:9092, CONTROLLER* :8 as b:8; via "PLAINTEXT" and "CONTROLLER"; seeds [{1 a:7} {2 b:8}]`,
		},
		"a controller among bootstrap servers on one machine": {
			"process.roles=controller listeners=CONTROLLER://:8 controller.quorum.bootstrap.servers=localhost:7,CONTROLLER://localhost:8",
			`CONTROLLER* :8 as localhost:8; via "" and "CONTROLLER"; seeds [{-1 localhost:7} {-1 localhost:8}]`,
		},
		"a controller among bootstrap servers on several": {
			"process.roles=controller listeners=CONTROLLER://:8 controller.quorum.bootstrap.servers=a:8,b:8",
			`CONTROLLER* :8 as <host>:8; via "" and "CONTROLLER"; seeds [{-1 a:8} {-1 b:8}]`,
		},
		"IPv6, sharing a port with IPv4": {
			"listeners=PLAINTEXT://[::1]:1,CONTROLLER://127.0.0.1:1 advertised.listeners=PLAINTEXT://[fe80::1%eth0]:1,CONTROLLER://[::1]:2",
			`PLAINTEXT [::1]:1 as [fe80::1%eth0]:1, CONTROLLER* 127.0.0.1:1 as [::1]:2; via "PLAINTEXT" and "CONTROLLER"; seeds [{1 [::1]:2}]`,
		},
		"names keep their case, and match in any": {
			"listeners=In-side://a:1,PLAINTEXT_HOST://:2,Raft://a:3 advertised.listeners=plaintext_host://b:4 controller.listener.names=RAFT " +
				"inter.broker.listener.name=IN-SIDE listener.security.protocol.map=in-side:plaintext,PLAINTEXT_HOST:PLAINTEXT,raft:PLAINTEXT,SSL:SSL",
			`In-side a:1 as a:1, PLAINTEXT_HOST :2 as b:4, Raft* a:3 as a:3; via "In-side" and "Raft"; seeds [{1 a:3}]`,
		},
		"a broker's only listener carries replication": {
			"process.roles=broker listeners=A://a:1 listener.security.protocol.map=A:PLAINTEXT controller.quorum.voters=0@c:2",
			`A a:1 as a:1; via "A" and "CONTROLLER"; seeds [{0 c:2}]`,
		},
	} {
		c := load(t, tc.words)
		expect(t, name, network(c), strings.ReplaceAll(tc.want, "<host>", hostname))
		expect(t, name, c.Warnings(), nil)
	}
}

func TestDoubtfulQuorumSettingsGetAWarning(t *testing.T) {
	c := load(t, "process.roles=controller listeners=CONTROLLER://:1 advertised.listeners=PLAINTEXT://a:9 "+
		"controller.quorum.voters=1@a:2 controller.quorum.bootstrap.servers=b:3")
	expect(t, "seeds", c.Seeds(), []Seed{{1, "a:2"}})
	expect(t, "warnings", c.Warnings(), []string{
		"controller.quorum.bootstrap.servers: is ignored because controller.quorum.voters is set",
		"advertised.listeners: PLAINTEXT is ignored because it belongs to a role that this node lacks",
		"controller.quorum.voters: lists this node at port 2, but CONTROLLER binds port 1",
	})
}

func TestThreeNodeSamplesFitOnOneMachine(t *testing.T) {
	var controllers []Seed
	var listed [][]Seed
	taken := make(map[string]bool)
	for id := 1; id <= 3; id++ {
		c := mustLoad(t, Sources{File: fmt.Sprintf("node%d.properties", id)})
		expect(t, "warnings", c.Warnings(), nil)
		needs := append(c.LogDirs(), c.String(keyHTTPAddress))
		for _, l := range c.Listeners() {
			needs = append(needs, l.BindAddress)
			if l.Controller {
				controllers = append(controllers, Seed{c.NodeID(), l.BindAddress})
			}
		}
		for _, need := range needs {
			if taken[need] {
				t.Errorf("node %d also uses %s", id, need)
			}
			taken[need] = true
		}
		listed = append(listed, c.Seeds())
	}
	expect(t, "voters", listed, [][]Seed{controllers, controllers, controllers})
}

// These are the values of server.properties, broker.properties and
// controller.properties in a Kafka 4 download.
func TestKafkasOwnSamplesLoad(t *testing.T) {
	const (
		common = `controller.quorum.bootstrap.servers=localhost:9093 controller.listener.names=CONTROLLER log.dirs=/tmp/kraft-logs
			num.network.threads=3 num.io.threads=8 socket.send.buffer.bytes=102400 socket.receive.buffer.bytes=102400
			socket.request.max.bytes=104857600 num.partitions=1 num.recovery.threads.per.data.dir=1
			offsets.topic.replication.factor=1 transaction.state.log.replication.factor=1 transaction.state.log.min.isr=1
			share.coordinator.state.topic.replication.factor=1 share.coordinator.state.topic.min.isr=1
			log.retention.hours=168 log.segment.bytes=1073741824 log.retention.check.interval.ms=300000 `
		broker = ` inter.broker.listener.name=PLAINTEXT
			listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL`
		seeds = ` and "CONTROLLER"; seeds [{-1 localhost:9093}]`
	)
	for _, tc := range []struct{ words, want string }{
		{
			`process.roles=broker,controller node.id=1 listeners=PLAINTEXT://:9092,CONTROLLER://:9093
			advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093` + broker,
			`PLAINTEXT :9092 as localhost:9092, CONTROLLER* :9093 as localhost:9093; via "PLAINTEXT"`,
		},
		{
			`process.roles=broker node.id=2 listeners=PLAINTEXT://localhost:9092 advertised.listeners=PLAINTEXT://localhost:9092` + broker,
			`PLAINTEXT localhost:9092 as localhost:9092; via "PLAINTEXT"`,
		},
		{
			`process.roles=controller node.id=1 listeners=CONTROLLER://:9093 advertised.listeners=CONTROLLER://localhost:9093`,
			`CONTROLLER* :9093 as localhost:9093; via ""`,
		},
	} {
		c := mustLoad(t, Sources{File: writeFile(t, strings.Join(strings.Fields(common+tc.words), "\n"))})
		expect(t, "network", network(c), tc.want+seeds)
		for _, warning := range c.Warnings() {
			if !strings.Contains(warning, "is a Kafka setting") {
				t.Error(warning)
			}
		}
	}
}
