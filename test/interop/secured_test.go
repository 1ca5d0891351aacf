package interop

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/test/pki"
	"highwater/test/proc"
	"highwater/test/secure"
)

var (
	mechanisms = []string{auth.Plain, auth.ScramSHA256, auth.ScramSHA512}
	// certified are the families that also run with a client certificate.
	certified = []string{"java", "kcat", "confluent-kafka", "franz-go"}
)

// securedCluster has ACLs, and no listener in the clear: clients come by
// SASL_SSL, or by SSL with a certificate. Each family is a user.
type securedCluster struct {
	*proc.Cluster
	admin franz
}

func startSecured(t *testing.T, nodes int) securedCluster {
	users := []string{secure.Admin, secure.Node}
	for _, f := range families {
		users = append(users, f.name)
	}
	plainUsers := "org.apache.kafka.common.security.plain.PlainLoginModule required"
	var scramUsers []string
	for _, user := range users {
		plainUsers += fmt.Sprintf(" user_%s=%q", user, secure.Password(user))
		for _, mechanism := range mechanisms[1:] {
			scramUsers = append(scramUsers, fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, user, secure.Password(user)))
		}
	}
	layout := quickLayout(nodes)
	layout.Security = secure.Full()
	maps.Copy(layout.Settings, map[string]string{
		"inter.broker.listener.name":                            "SASL_SSL",
		"listener.name.sasl_ssl.sasl.enabled.mechanisms":        strings.Join(mechanisms, ","),
		"listener.name.sasl_ssl.plain.sasl.jaas.config":         plainUsers + ";",
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": layout.Security.JAAS(secure.Node, secure.Password(secure.Node)),
		"sasl.mechanism.inter.broker.protocol":                  auth.ScramSHA512,
		"highwater.sasl.initial.users":                          strings.Join(scramUsers, ","),
		"listener.name.ssl.ssl.client.auth":                     "required",
		"listener.name.ssl.ssl.principal.mapping.rules":         "RULE:^CN=(.*),O=Apps$/$1/",
	})
	c := securedCluster{Cluster: proc.NewCluster(t, layout)}
	must(t, c.AddListener(auth.SSL))
	must(t, c.Start())
	c.admin = franz{c.loggingIn(t, auth.ScramSHA512, secure.Admin)}
	return c
}

func (c securedCluster) loggingIn(t *testing.T, mechanism, user string) route {
	return route{
		bootstrap: c.Bootstrap(), authority: newFile(t, secure.Authority().TrustStore(pki.PEM)), tls: secure.Authority().Client(nil),
		mechanism: mechanism, user: user, password: secure.Password(user),
	}
}

func (c securedCluster) showingCertificate(t *testing.T, user string) route {
	own := secure.Authority().Issue("CN=" + user + ",O=Apps")
	r := route{
		authority: newFile(t, secure.Authority().TrustStore(pki.PEM)), tls: secure.Authority().Client(own),
		certificate: newFile(t, own.ChainPEM()), key: newFile(t, own.KeyPEM()), keyStore: newFile(t, own.KeyStore(pki.JKS)),
	}
	for _, n := range c.Brokers {
		r.bootstrap = append(r.bootstrap, n.AddressOf(auth.SSL))
	}
	return r
}

// permit lets a user read and write the topics that start with its name, and read the notices, in any group.
func (c securedCluster) permit(t *testing.T, user string) {
	must(t, c.admin.with(func(admin *kgo.Client) error {
		for _, rules := range []*kadm.ACLBuilder{
			kadm.NewACLs().Topics(user+".").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead, kadm.OpWrite, kadm.OpCreate),
			kadm.NewACLs().Topics("notices").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead),
			kadm.NewACLs().Groups("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead),
		} {
			created, err := kadm.NewClient(admin).CreateACLs(patiently(t), rules.Allow("User:"+user).AllowHosts("*"))
			must(t, err)
			for _, result := range created {
				must(t, result.Err)
			}
		}
		return nil
	}))
}

// wayIn is one way for a family to prove who it is.
type wayIn struct {
	name string
	route
}

func (w wayIn) String() string { return w.name }

func TestEveryFamilyWorksWithItsOwnPermissionsOnASecuredCluster(t *testing.T) {
	c := startSecured(t, 3)
	must(t, c.admin.createTopic(patiently(t), newTopic{"salaries", 1, 3}))
	must(t, c.admin.createTopic(patiently(t), newTopic{"notices", 1, 3}))
	together(t, families, func(t *testing.T, f family) {
		c.permit(t, f.name)
		var ways []wayIn
		for _, mechanism := range mechanisms {
			ways = append(ways, wayIn{mechanism, c.loggingIn(t, mechanism, f.name)})
		}
		if slices.Contains(certified, f.name) {
			ways = append(ways, wayIn{"certificate", c.showingCertificate(t, f.name)})
		}
		for _, way := range ways {
			t.Run(way.name, func(t *testing.T) { c.writeReadAndShare(t, f, way) })
		}
	})
	for _, n := range c.Nodes {
		if strings.Contains(n.Output(), secure.Secret) {
			t.Errorf("node %d has logged a secret", n.ID)
		}
	}
}

var denial = regexp.MustCompile(`(?i)authoriz`)

func (c securedCluster) writeReadAndShare(t *testing.T, f family, way wayIn) {
	own := f.connect(t, way.through(0))
	story := &groupStory{owner: t, client: own, helper: c.admin, topic: f.name + "." + way.name, protocol: f.protocols[len(f.protocols)-1]}
	shared, written := story.topic, story.topic+"-written"
	must(t, c.admin.createTopic(patiently(t), newTopic{shared, sharedPartitions, 3}))
	must(t, c.admin.createTopic(patiently(t), newTopic{written, 1, 3}))

	values := compressibleValues(written, 300) // Many records of TLS, each way.
	must(t, own.produce(patiently(t), write{written, 0, "none", "all", values}))
	expectRead(t, own, read{Topic: written, Count: len(values)}, values, 0)

	member := story.join(t, story.live())
	story.produceRound(t)
	story.expectRound(t, story.live(), exactlyOnce, member)
	must(t, member.leave(patiently(t)))

	topics, err := own.listTopics(patiently(t))
	if err != nil || !slices.Contains(topics, written) || slices.Contains(topics, "salaries") {
		t.Errorf("it sees the topics %v (%v), want its own but no salaries", topics, err)
	}
	if err := own.produce(patiently(t), write{"notices", 0, "none", "1", values[:1]}); !denial.MatchString(fmt.Sprint(err)) {
		t.Errorf("writing what it may only read gave %v", err)
	}
}

// A group reads through the kills, so its coordinator, the controller and each leader all die once.
func TestASecuredClusterSurvivesTheKillOfEachNode(t *testing.T) {
	const user = "franz-go"
	c := startSecured(t, 3)
	c.permit(t, user)
	own := franz{c.showingCertificate(t, user)}
	story := &groupStory{owner: t, client: own, helper: c.admin, topic: user + ".kills", protocol: "classic"}
	must(t, c.admin.createTopic(patiently(t), newTopic{story.topic, sharedPartitions, 3}))
	member := story.join(t, story.live())
	for _, n := range c.Nodes {
		n.Kill()
		story.produceRound(t)
		story.expectRound(t, story.live(), atLeastOnce, member)
		must(t, n.Start())
		must(t, c.AwaitReady())
	}
	must(t, member.leave(patiently(t)))
	for partition := range int32(sharedPartitions) {
		var values []string
		for offset := range story.end {
			values = append(values, storyValue(partition, offset))
		}
		expectRead(t, own, read{Topic: story.topic, Partition: partition, Count: len(values)}, values, 0)
	}
}
