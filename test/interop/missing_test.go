package interop

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/test/proc"
)

// Each client must name the cause, so one that merely times out fails the test.
// "Missing" in docs/compatibility.md says the same to users.
func TestClientsAreToldThatAFeatureIsMissing(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 1, Settings: map[string]string{
		"offsets.topic.num.partitions":         "1",
		"transaction.state.log.num.partitions": "1",
		"inter.broker.listener.name":           "PLAINTEXT",
		"sasl.enabled.mechanisms":              auth.ScramSHA256,
	}})
	must(t, c.AddListener(auth.SASLPlaintext))
	must(t, c.Start())
	shell{t, c, franz{inTheClear(c)}}.createTopic("events", 1) // also named in Missing.java

	for name, test := range map[string]func(shell){
		"java":       missingInJava,
		"tools":      missingInTools,
		"librdkafka": missingInLibrdkafka,
		"franz-go":   missingInFranz,
	} {
		t.Run(name, func(t *testing.T) { test(shell{t, c, franz{inTheClear(c)}}) })
	}
}

func saslAddress(sh shell) string { return sh.cluster.Node(1).AddressOf(auth.SASLPlaintext) }

// withoutKDC keeps Java's Kerberos from looking for one.
const withoutKDC = `[libdefaults]
default_realm = EXAMPLE.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
`

func missingInJava(sh shell) {
	cmd := java(sh.t, "Missing", sh.helper.servers(), saslAddress(sh))
	cmd.Args = slices.Insert(cmd.Args, 1, "-Djava.security.krb5.conf="+sh.file(withoutKDC))
	p, err := proc.Spawn(cmd)
	must(sh.t, err)
	if err := p.Wait(proc.Patience); err != nil {
		sh.t.Error(err)
	}
	printout{sh.t, "Missing", strings.Split(p.Output(), "\n")}.has(
		`share consumer: UnsupportedVersionException: .* SHARE_GROUP_HEARTBEAT`,
		`describe share group: UnsupportedVersionException: .* SHARE_GROUP_DESCRIBE`,
		`share group setting: Invalid\w+Exception: .*share.auto.offset.reset.*`,
		`streams application: UnsupportedVersionException: The cluster does not support the STREAMS group protocol.*`,
		`describe streams group: UnsupportedVersionException: .* STREAMS_GROUP_DESCRIBE`,
		`tiered topic: InvalidConfigurationException: .*tiered storage is not supported.*`,
		`metrics subscription: InvalidRequestException: .*`,
		`create token: UnsupportedVersionException: .* CREATE_DELEGATION_TOKEN`,
		`token login: SaslAuthenticationException: .*delegation tokens are not supported`,
		`OAUTHBEARER login: UnsupportedSaslMechanismException: .*enabled mechanisms are \[SCRAM-SHA-256\]`,
		`GSSAPI login: UnsupportedSaslMechanismException: .*enabled mechanisms are \[SCRAM-SHA-256\]`,
		// For these two, the client asks the broker nothing that it could refuse.
		`two-phase commit: returned a producer id`,
		`client instance id: returned null`)
}

func missingInTools(sh shell) {
	features := sh.run("features describe")
	features.has(`Feature: metadata.version .* FinalizedVersionLevel: 4.4-IV\d .*`)
	features.lacks(`Feature: (share|streams).version .* FinalizedVersionLevel: [1-9].*`)
	sh.fail("features upgrade --feature share.version=1").has(`Could not upgrade share.version to 1. .* UPDATE_FEATURES`)
}

// librdkafka reports each failed login, and tries again.
func missingInLibrdkafka(sh shell) {
	for mechanism, settings := range map[string][]any{
		"OAUTHBEARER": {"-X", "enable.sasl.oauthbearer.unsecure.jwt=true", "-X", "sasl.oauthbearer.config=principal=alice"},
		"GSSAPI":      {"-X", "sasl.kerberos.min.time.before.relogin=0"}, // which runs no kinit
	} {
		client := kcat{route{bootstrap: []string{saslAddress(sh)}, mechanism: mechanism}}
		p, err := proc.Spawn(client.command(sh.t.Context(), append(settings, "-L", "-m", int(proc.Patience.Seconds()))...))
		must(sh.t, err)
		err = proc.Await(func() error {
			if !strings.Contains(p.Output(), "Unsupported SASL mechanism: broker's supported mechanisms: SCRAM-SHA-256") {
				return fmt.Errorf("with %s, kcat printed %q", mechanism, p.Output())
			}
			return nil
		})
		p.Kill()
		must(sh.t, err)
	}
}

func missingInFranz(sh shell) {
	consumer, err := sh.helper.open(kgo.ShareGroup("queue"), kgo.ConsumeTopics("events"))
	must(sh.t, err)
	defer consumer.Close()
	err = consumer.PollFetches(patiently(sh.t)).Err()
	if _, failed := errors.AsType[*kgo.ErrGroupSession](err); !failed || !strings.Contains(err.Error(), "broker is too old") {
		sh.t.Errorf("a share consumer's poll: %v", err)
	}
}
