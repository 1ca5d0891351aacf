package secure_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/inspect"
	"highwater/internal/peer"
	"highwater/test/cluster"
	"highwater/test/secure"
)

func creation(topic string) *kmsg.CreateTopicsRequest {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version, request.Topics = 7, []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 1, ReplicationFactor: 1}}
	return request
}

func TestAForwardedRequestKeepsItsClientsPrincipal(t *testing.T) {
	cluster.Run(t, cluster.Separate().Secured(secure.ACLs("alice", "bob")), func(t *testing.T, c *cluster.Cluster) {
		_, err := kadm.NewClient(c.Client()).CreateACLs(t.Context(),
			kadm.NewACLs().Allow("User:alice").AllowHosts("*").Topics("t").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpCreate))
		must(t, err)
		create := func(user string) error {
			return kerr.ErrorForCode(cluster.AskAs[*kmsg.CreateTopicsResponse](c, user, 1, creation("t")).Topics[0].ErrorCode)
		}
		if err := create("bob"); !errors.Is(err, kerr.TopicAuthorizationFailed) || c.Image().Topic("t") != nil {
			t.Fatalf("bob got %v", err)
		}
		c.Await("alice to create her topic", func() bool { return create("alice") == nil })
		awaitLogged(c, c.Controller().Host, "created a topic", `"User:alice"`, `"client:`)
	})
}

func TestOnlyANodeSpeaksForOthersAndTheirHosts(t *testing.T) {
	cluster.Run(t, cluster.Combined(1).Secured(secure.ACLs("alice")), func(t *testing.T, c *cluster.Cluster) {
		_, err := kadm.NewClient(c.Client()).CreateACLs(t.Context(),
			kadm.NewACLs().Allow("User:carol").AllowHosts("192.0.2.1").Topics("t").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpCreate))
		must(t, err)
		const carol = "\x00\x00\x05User\x06carol\x00\x00" // As Kafka encodes it.
		for _, test := range []struct {
			carrier, principal string
			host               byte
			want               error
			creates            bool
		}{
			{"alice", carol, 1, kerr.ClusterAuthorizationFailed, false},
			{secure.Node, carol[:6], 1, kerr.PrincipalDeserializationFailure, false},
			{secure.Node, carol, 2, nil, false},
			{secure.Node, carol, 1, nil, true},
		} {
			reply, err := c.SendAs(t.Context(), test.carrier, "node1:9093", &kmsg.EnvelopeRequest{
				RequestData:      new(kmsg.RequestFormatter).AppendRequest(nil, creation("t"), 1)[4:],
				RequestPrincipal: []byte(test.principal), ClientHostAddress: []byte{192, 0, 2, test.host},
			})
			must(t, err)
			err = kerr.ErrorForCode(reply.(*kmsg.EnvelopeResponse).ErrorCode)
			if created := c.Image().Topic("t") != nil; !errors.Is(err, test.want) || created != test.creates {
				t.Errorf("%+v: got %v, and the topic exists: %v", test, err, created)
			}
		}
	})
}

func TestTheListOfClientsNamesTheirPrincipals(t *testing.T) {
	for _, plan := range []secure.Plan{secure.ACLs("alice"), mutualTLS} {
		t.Run(plan.Listener(), func(t *testing.T) {
			cluster.Run(t, cluster.Combined(1).Secured(plan), func(t *testing.T, c *cluster.Cluster) {
				idle, err := c.DialWith(t.Context(), plan.Login("alice"), c.Node(1).Address())
				must(t, err)
				defer idle.Close()
				inspector := inspect.Inspector{
					Bootstrap: []string{c.Node(1).Address()},
					Dial:      func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return c.Dial(ctx, to.Address) },
				}
				clients, err := inspector.Clients(t.Context(), time.Second, false)
				must(t, err)
				if len(clients.Connections) != 1 || clients.Connections[0].Principal != "User:alice" {
					t.Errorf("got %+v", clients.Connections)
				}
			})
		})
	}
}

// lag leaves a group two records behind.
func lag(t *testing.T, c *cluster.Cluster, replicas ...int32) {
	c.CreateTopic("orders", replicas).Write("a", "b", "c")
	var offsets kadm.Offsets
	offsets.AddOffset("orders", 0, 1, -1)
	must(t, kadm.NewClient(c.Client()).CommitAllOffsets(t.Context(), "billing", offsets))
}

func wantWholePage(t *testing.T, c *cluster.Cluster, node int32) {
	t.Helper()
	status, page := get(t, c, node, "/page/data/overview")
	if status != http.StatusOK || !strings.Contains(page, `"problems":{}`) || !strings.Contains(page, `"orders"`) || !strings.Contains(page, `"lag":2`) {
		t.Errorf("node %d shows %d: %s", node, status, page)
	}
}

func TestASingleNodeNeedsNoUserOfItsOwn(t *testing.T) {
	shape := cluster.Combined(1, withHTTP, "highwater.http.password="+httpPassword, "offsets.topic.num.partitions=1",
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT", "super.users=User:admin",
		fmt.Sprintf("sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_admin=%q;", secure.Password(secure.Admin)),
	).Secured(secure.ACLs())
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		lag(t, c, 1)
		wantWholePage(t, c, 1)
		if got := c.Node(1).Metric("kafka_consumergroup_lag", "billing"); got != 2 {
			t.Errorf("the lag is %v", got)
		}
		c.Node(1).Terminate()
	})
}

func TestNoSecretIsShown(t *testing.T) {
	plan := secure.Full("alice")
	shape := cluster.Separate(withHTTP, "highwater.http.password="+httpPassword, "offsets.topic.num.partitions=1").Secured(plan)
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		lag(t, c, 1, 2, 3)
		admin := kadm.NewClient(c.Client())
		_, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "bob", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: "bob-s3cret"}})
		must(t, err)
		if _, err := c.DialWith(t.Context(), plan.Login("nobody"), c.Node(1).Address()); !errors.Is(err, kerr.SaslAuthenticationFailed) {
			t.Fatalf("an unknown user got %v", err)
		}

		shown := map[string]string{}
		for _, n := range c.Nodes() {
			wantWholePage(t, c, n.ID)
			for _, path := range []string{"/metrics", "/readyz", "/page/data/overview", "/page/data/topic?topic=orders"} {
				_, shown[n.Host+path] = get(t, c, n.ID, path)
			}
		}
		for _, address := range []string{"node1:9092", "node7:9093"} {
			reply, err := c.Send(t.Context(), address, &kmsg.DescribeConfigsRequest{
				Version: 4, IncludeSynonyms: true,
				Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: address[4:5]}},
			})
			must(t, err)
			if shown[address] = string(reply.AppendTo(nil)); !strings.Contains(shown[address], "sasl.jaas.config") {
				t.Fatalf("%s described no settings", address)
			}
		}
		shown["the log"] = c.Journal()
		secrets := []string{secure.Secret, "PRIVATE KEY", string(c.Image().User("bob")[auth.ScramSHA256].StoredKey)}
		for where, text := range shown {
			if i := slices.IndexFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }); i >= 0 {
				t.Errorf("%s shows %q", where, secrets[i])
			}
		}
	})
}
