//go:build conformance

package conformance

import (
	"fmt"
	"maps"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"highwater/internal/auth"
	"highwater/test/proc"
	"highwater/test/secure"
)

var (
	// plain is one node, which most cases share.
	plain = newPair("plain", proc.Layout{Combined: 1}, nil)
	// secured is one node with SASL and ACLs. Stories start as secure.Admin.
	secured = newPair("secured", proc.Layout{Combined: 1, Security: security}, securedSettings())
	// trio is three brokers with two log directories each. Node 1 is the controller.
	trio = newPair("trio", proc.Layout{Combined: 1, Brokers: 2, ExtraDisks: 1}, nil)

	pairs = []*pair{plain, secured, trio}

	security = secure.ACLs("alice", "bob", "carol", "nobody")
)

// commonSettings keep Kafka small, and let stories wait for little.
var commonSettings = map[string]string{
	"offsets.topic.num.partitions":             "1",
	"offsets.topic.replication.factor":         "1",
	"transaction.state.log.num.partitions":     "1",
	"transaction.state.log.replication.factor": "1",
	"transaction.state.log.min.isr":            "1",
	"group.initial.rebalance.delay.ms":         "0",
	"group.min.session.timeout.ms":             "100",
	"group.consumer.assignment.interval.ms":    "0",
	"log.cleaner.dedupe.buffer.size":           "4194304",
	"log.cleaner.backoff.ms":                   "500",
	"auto.leader.rebalance.enable":             "false",
	"group.max.size":                           "4",
	"group.consumer.max.size":                  "4",

	"transaction.abort.timed.out.transaction.cleanup.interval.ms": "200",
}

func securedSettings() map[string]string {
	const mechanisms = auth.Plain + "," + auth.ScramSHA256 + "," + auth.ScramSHA512
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	users := security.Settings()["sasl.jaas.config"]
	return map[string]string{
		"inter.broker.listener.name":                                  "SASL_PLAINTEXT",
		"sasl.mechanism.inter.broker.protocol":                        auth.Plain,
		"sasl.mechanism.controller.protocol":                          auth.Plain,
		"connections.max.reauth.ms":                                   "3600000",
		"listener.name.controller.plain.sasl.jaas.config":             users,
		"listener.name.sasl_plaintext.sasl.enabled.mechanisms":        mechanisms,
		"listener.name.sasl_plaintext.plain.sasl.jaas.config":         users,
		"listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": scram,
		"listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config": scram,
	}
}

// pair is a cluster of Kafka and one of Highwater, with the same settings. It
// starts when a case first needs it.
type pair struct {
	name   string
	layout proc.Layout
	start  func() error

	kafka, highwater *cluster
}

func newPair(name string, layout proc.Layout, settings map[string]string) *pair {
	layout.Settings = maps.Clone(commonSettings)
	maps.Copy(layout.Settings, settings)
	p := &pair{name: name, layout: layout}
	p.kafka, p.highwater = &cluster{pair: p, name: "Kafka"}, &cluster{pair: p, name: "Highwater"}
	p.start = sync.OnceValue(func() error {
		var both errgroup.Group
		both.Go(p.findKafka)
		both.Go(p.startHighwater)
		return both.Wait()
	})
	return p
}

func (p *pair) startHighwater() error {
	processes, err := proc.New(brokerBinary, filepath.Join(scratchDir, p.name, "highwater"), p.layout)
	if err != nil {
		return err
	}
	return p.highwater.launch(processes)
}

func (p *pair) startKafka() error {
	kafka, err := fetchKafka()
	if err != nil {
		return err
	}
	processes, err := kafka.NewSmall(filepath.Join(scratchDir, p.name, "kafka"), p.layout)
	if err != nil {
		return err
	}
	return p.kafka.launch(processes)
}

var fetchKafka = sync.OnceValues(proc.FetchKafka)

func closePairs() {
	for _, p := range pairs {
		for _, c := range []*cluster{p.kafka, p.highwater} {
			if c.processes != nil {
				c.processes.Close()
			}
		}
	}
}

// cluster is one half of a pair.
type cluster struct {
	pair      *pair
	name      string
	nodes     []node
	versions  map[int16]versionRange // what node 1 advertises to clients
	processes *proc.Cluster          // nil if another run owns them
}

type node struct {
	ID                                    int32
	Dir, ClientAddress, ControllerAddress string
	LogDirs                               []string
}

type versionRange struct{ oldest, newest int16 }

func (c *cluster) launch(processes *proc.Cluster) error {
	c.processes = processes
	var starts errgroup.Group
	for _, n := range processes.Nodes {
		c.nodes = append(c.nodes, node{n.ID, n.Dir, n.ClientAddress, n.ControllerAddress, n.LogDirs()})
		starts.Go(n.Start)
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	if err := c.warmUp(); err != nil {
		return fmt.Errorf("%s did not start: %w\n%s", c.name, err, processes.Logs())
	}
	return nil
}
