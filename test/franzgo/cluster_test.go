//go:build franzgo

package franzgo

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/internal/auth"
	"highwater/test/proc"
)

const user, password = "franz", "franz-secret"

// settings are those of both brokers.
var settings = map[string]string{
	"inter.broker.listener.name":                                  "PLAINTEXT",
	"listener.security.protocol.map":                              "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
	"sasl.enabled.mechanisms":                                     auth.ScramSHA256,
	"listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
}

// kafkaSettings serve the tests of the features that we lack.
var kafkaSettings = map[string]string{
	"sasl.enabled.mechanisms":                                   auth.ScramSHA256 + ",OAUTHBEARER",
	"listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="admin";`,

	"share.coordinator.state.topic.num.partitions": "5",
	"group.share.delivery.count.limit":             "10", // The suite gives records back more often than the default allows.
}

// startCluster starts three nodes, and returns the variables that tell the suite of them.
func startCluster(t *testing.T) (environment []string) {
	c := newCluster(t)
	must(t, c.AddListener(auth.SASLPlaintext))
	for _, n := range c.Nodes {
		must(t, n.Start())
	}
	var saslSeeds []string
	for _, n := range c.Nodes {
		saslSeeds = append(saslSeeds, n.AddressOf(auth.SASLPlaintext))
		must(t, proc.Await(func() error { return knowsAll(t, n.ClientAddress, len(c.Nodes)) }))
	}
	addUser(t, c)

	environment = []string{
		"KGO_SEEDS=" + strings.Join(c.Bootstrap(), ","),
		"KGO_TEST_SCRAM=" + user + ":" + password,
		"KGO_TEST_SCRAM_SEEDS=" + strings.Join(saslSeeds, ","),
	}
	if *kafka {
		environment = append(environment, "KGO_TEST_OAUTH_SEEDS="+strings.Join(saslSeeds, ","))
	}
	return environment
}

func newCluster(t *testing.T) *proc.Cluster {
	layout := proc.Layout{Combined: 3, Settings: maps.Clone(settings)}
	if !*kafka {
		return proc.NewCluster(t, layout)
	}
	maps.Copy(layout.Settings, kafkaSettings)
	reference, err := proc.FetchKafka()
	must(t, err)
	c, err := reference.NewSmall(t.TempDir(), layout)
	must(t, err)
	t.Cleanup(func() {
		c.Close()
		if t.Failed() {
			t.Log("\n" + c.Logs())
		}
	})
	return c
}

// knowsAll reports whether the broker at an address lists so many brokers.
func knowsAll(t *testing.T, address string, brokers int, options ...kgo.Opt) error {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	admin, err := kadm.NewOptClient(append(options, kgo.SeedBrokers(address))...)
	must(t, err)
	defer admin.Close()
	listed, err := admin.ListBrokers(ctx)
	if err == nil && len(listed) != brokers {
		err = fmt.Errorf("%s lists %d brokers", address, len(listed))
	}
	return err
}

// addUser returns when every node accepts the user.
func addUser(t *testing.T, c *proc.Cluster) {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(c.Bootstrap()...))
	must(t, err)
	defer admin.Close()
	added, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{
		{User: user, Password: password, Mechanism: kadm.ScramSha256, Iterations: 4096},
	})
	must(t, err)
	must(t, added.Error())

	login := kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism())
	for _, n := range c.Nodes {
		must(t, proc.Await(func() error { return knowsAll(t, n.AddressOf(auth.SASLPlaintext), len(c.Nodes), login) }))
	}
}
