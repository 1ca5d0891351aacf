package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/test/proc"
	"highwater/test/secure"
)

// siteUsers log in by SCRAM. The first writes, and the second reads.
var siteUsers = []string{"shop", "billing"}

// site is one end of a migration: a cluster of either kind, with logins and ACLs.
type site struct {
	t       *testing.T
	name    string
	cluster *proc.Cluster
	broker  string // our binary, whose commands work on both
	admin   franz
	client  *kadm.Client // the admin's
	shop    *kgo.Client
}

func startSites(t *testing.T) (kafka, highwater *site) {
	reference, err := proc.FetchKafka()
	must(t, err)
	theirs, err := reference.NewSmall(t.TempDir(), siteLayout(1))
	must(t, err)
	t.Cleanup(theirs.Close)
	must(t, theirs.Nodes[0].Start())
	ours := proc.StartCluster(t, siteLayout(3))
	broker := ours.Nodes[0].Binary
	kafka, highwater = newSite(t, "Kafka", theirs, broker), newSite(t, "Highwater", ours, broker)
	if err := proc.Await(func() error { _, err := kafka.topics(); return err }); err != nil {
		t.Fatalf("%v\n%s", err, theirs.Logs())
	}
	return kafka, highwater
}

func siteLayout(nodes int) proc.Layout {
	layout := quickLayout(nodes)
	layout.Security = secure.ACLs()
	plain := layout.Security.Settings()["sasl.jaas.config"]
	for key, value := range map[string]string{
		"inter.broker.listener.name":                                  "SASL_PLAINTEXT",
		"sasl.mechanism.inter.broker.protocol":                        auth.Plain,
		"sasl.mechanism.controller.protocol":                          auth.Plain,
		"listener.name.controller.plain.sasl.jaas.config":             plain,
		"listener.name.sasl_plaintext.sasl.enabled.mechanisms":        auth.Plain + "," + auth.ScramSHA512,
		"listener.name.sasl_plaintext.plain.sasl.jaas.config":         plain,
		"listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"offsets.topic.replication.factor":                            fmt.Sprint(nodes),
		"transaction.state.log.replication.factor":                    fmt.Sprint(nodes),
		"transaction.state.log.min.isr":                               "1",
		"log.cleaner.backoff.ms":                                      "100",
		"log.cleaner.dedupe.buffer.size":                              "4194304",
	} {
		layout.Settings[key] = value
	}
	return layout
}

func newSite(t *testing.T, name string, c *proc.Cluster, broker string) *site {
	s := &site{t: t, name: name, cluster: c, broker: broker}
	s.admin = s.as(auth.Plain, secure.Admin)
	s.client = kadm.NewClient(s.connect(s.admin))
	return s
}

func (s *site) as(mechanism, user string) franz {
	return franz{route{bootstrap: s.cluster.Bootstrap(), mechanism: mechanism, user: user, password: secure.Password(user)}}
}

func (s *site) connect(user franz, options ...kgo.Opt) *kgo.Client {
	c, err := user.open(append(options, kgo.MetadataMinAge(millis(10)), kgo.ProducerBatchMaxBytes(2*largeRecord))...)
	must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

// admitUsers gives the site one of each kind of ACL, and quotas for several kinds of entity.
func (s *site) admitUsers() {
	term := newTerminal(s.t, s.broker)
	term.write("admin.properties", s.admin.forJava().pairs()...)
	for _, user := range siteUsers {
		term.write(user+".password", secure.Password(user))
	}
	term.run("site='-b "+s.admin.servers()+" --command-config admin.properties'", `
		broker user create shop --password-file shop.password $site
		broker user create billing --password-file billing.password $site
		broker acl add $site --principal shop --producer --topic orders --host 127.0.0.1
		broker acl add $site --principal billing --consumer --prefixed --topic ord --group behind-
		broker acl add $site --principal 'CN=audit,O=Money Ltd' --operation describe --cluster --transactional-id "it's"
		broker acl add $site --principal '*' --deny --operation delete --topic '*'`)

	user := func(name *string) kadm.ClientQuotaEntityComponent {
		return kadm.ClientQuotaEntityComponent{Type: "user", Name: name}
	}
	client := func(name *string) kadm.ClientQuotaEntityComponent {
		return kadm.ClientQuotaEntityComponent{Type: "client-id", Name: name}
	}
	rates := []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 2e9}, {Key: "consumer_byte_rate", Value: 3e9}}
	results, err := s.client.AlterClientQuotas(patiently(s.t), []kadm.AlterClientQuotaEntry{
		{Entity: kadm.ClientQuotaEntity{user(new("shop"))}, Ops: rates},
		{Entity: kadm.ClientQuotaEntity{client(nil)}, Ops: rates[1:]},
		{Entity: kadm.ClientQuotaEntity{user(nil), client(new("night loader"))}, Ops: rates[:1]},
	})
	must(s.t, err)
	for _, result := range results {
		must(s.t, result.Err)
	}
}

func (s *site) acls() (lines []string, err error) {
	all := kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Operations().Allow().AllowHosts().Deny().DenyHosts()
	results, err := s.client.DescribeACLs(patiently(s.t), all)
	for _, result := range results {
		for _, rule := range result.Described {
			lines = append(lines, fmt.Sprint(rule))
		}
	}
	return slices.Sorted(slices.Values(lines)), err
}

func (s *site) quotas() (lines []string, err error) {
	quotas, err := s.client.DescribeClientQuotas(patiently(s.t), false, nil)
	for _, quota := range quotas {
		slices.SortFunc(quota.Entity, func(a, b kadm.ClientQuotaEntityComponent) int { return strings.Compare(a.Type, b.Type) })
		for _, value := range quota.Values {
			lines = append(lines, fmt.Sprint(quota.Entity, value))
		}
	}
	return slices.Sorted(slices.Values(lines)), err
}

func (s *site) topics() (lines []string, err error) {
	topics, err := s.client.ListTopics(patiently(s.t))
	for _, topic := range topics.Sorted() {
		lines = append(lines, fmt.Sprint(topic.Topic, " with ", len(topic.Partitions), " partitions"))
	}
	return lines, err
}

// topicSettings lists the value of every setting, wherever it comes from.
func (s *site) topicSettings() (lines []string, err error) {
	topics, err := s.client.DescribeTopicConfigs(patiently(s.t), siteTopics...)
	for _, topic := range topics {
		for _, setting := range topic.Configs {
			lines = append(lines, fmt.Sprintf("%s: %s=%s", topic.Name, setting.Key, setting.MaybeValue()))
		}
	}
	return slices.Sorted(slices.Values(lines)), err
}
