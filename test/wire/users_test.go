package wire

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/secure"
)

type (
	upsertion = kmsg.AlterUserSCRAMCredentialsRequestUpsertion
	deletion  = kmsg.AlterUserSCRAMCredentialsRequestDeletion
)

func upsert(name string, mechanism int8, iterations int32) upsertion {
	return upsertion{Name: name, Mechanism: mechanism, Iterations: iterations, Salt: []byte("hush"), SaltedPassword: []byte("hush")}
}

// alterUsers wants one result for each user.
func (c *client) alterUsers(deletions []deletion, upsertions []upsertion, wanted map[string]*kerr.Error) {
	c.t.Helper()
	reply := ask[*kmsg.AlterUserSCRAMCredentialsResponse](c, &kmsg.AlterUserSCRAMCredentialsRequest{Deletions: deletions, Upsertions: upsertions})
	want(c.t, len(reply.Results), len(wanted), "results")
	for _, result := range reply.Results {
		wantCode(c.t, result.ErrorCode, wanted[result.User], result.User)
	}
}

// users gives, for each, its mechanisms and iterations or its error.
func (c *client) users(names ...string) (described []string) {
	c.t.Helper()
	request := new(kmsg.DescribeUserSCRAMCredentialsRequest)
	for _, name := range names {
		request.Users = append(request.Users, kmsg.DescribeUserSCRAMCredentialsRequestUser{Name: name})
	}
	for _, result := range ask[*kmsg.DescribeUserSCRAMCredentialsResponse](c, request).Results {
		text := result.User
		if err := kerr.TypedErrorForCode(result.ErrorCode); err != nil {
			text += " " + err.Message
		}
		for _, info := range result.CredentialInfos {
			text += fmt.Sprint(" ", info.Mechanism, ":", info.Iterations)
		}
		described = append(described, text)
	}
	return described
}

func TestScramCredentialsAreAlteredUserByUserAndAuditedWithoutSecrets(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		c, other, log := connect(t, nodes, 1), connect(t, nodes, 2), &auditLog{t: t, nodes: nodes}
		want(t, c.users(), nil)
		unsalted := upsert("unsalted", 1, 4096)
		unsalted.Salt = nil
		c.alterUsers(
			[]deletion{{Name: "absent", Mechanism: 1}, {Name: "odd", Mechanism: 0}, {Name: "both", Mechanism: 1}},
			[]upsertion{
				upsert("bob", 2, 16384), upsert("alice", 1, 4096), upsert("few", 1, 4095), upsert("many", 2, 16385), upsert("", 1, 4096),
				upsert("\xff", 1, 4096), upsert("newer", 3, 4096), upsert("twice", 1, 4096), upsert("twice", 2, 4096), upsert("both", 2, 4096), unsalted,
			},
			map[string]*kerr.Error{
				"alice": nil, "bob": nil, "absent": kerr.ResourceNotFound, "twice": kerr.DuplicateResource, "both": kerr.ResourceNotFound,
				"odd": kerr.UnsupportedSaslMechanism, "newer": kerr.UnsupportedSaslMechanism,
				"few": kerr.UnacceptableCredential, "many": kerr.UnacceptableCredential, "unsalted": kerr.UnacceptableCredential,
				"": kerr.UnacceptableCredential, "\xff": kerr.UnacceptableCredential,
			})
		want(t, other.users(), []string{"alice 1:4096", "bob 2:16384"})
		log.gained("wire", `set a user's password.*"user": "bob", "mechanism": "SCRAM-SHA-512"`, `set a user's password.*"alice"`)

		c.alterUsers([]deletion{{Name: "bob", Mechanism: 1}}, nil, map[string]*kerr.Error{"bob": kerr.ResourceNotFound})
		c.alterUsers([]deletion{{Name: "bob", Mechanism: 2}}, []upsertion{upsert("alice", 2, 5000)}, map[string]*kerr.Error{"alice": nil, "bob": nil})
		want(t, other.users("x", "alice", "bob", "x"), []string{"x DUPLICATE_RESOURCE", "alice 1:4096 2:5000", "bob RESOURCE_NOT_FOUND"})
		log.gained("wire", `deleted a user's password.*"bob"`, `set a user's password.*"alice"`)
		want(t, strings.Contains(nodes.Journal(), "hush") || strings.Contains(nodes.Journal(), "aHVza"), false, "a secret in the log")
	})
}

func TestQuotasFollowTheUserWhoLoggedIn(t *testing.T) {
	plan := secure.ACLs("alice", "bob", "carol")
	plan.ACLs = false
	cluster.Run(t, cluster.Combined(1).Secured(plan), func(t *testing.T, nodes *cluster.Cluster) {
		admin, batch := connect(t, nodes, 1), batchOfAbout(10_000)
		made := admin.create("limited", 1)
		admin.setQuota("client-id=wire", "producer_byte_rate", 5000)
		admin.setQuota("user", "producer_byte_rate", 10_000)
		admin.setQuota("user=alice", "producer_byte_rate", 20_000)
		admin.setQuota("user=bob", "producer_byte_rate", 20_000)
		admin.setQuota("user=bob client-id=wire", "producer_byte_rate", 40_000)
		for user, rate := range map[string]int{"alice": 20_000, "bob": 40_000, "carol": 10_000} {
			c := &client{t: t, dial: func() (net.Conn, error) {
				return nodes.DialWith(t.Context(), plan.Login(user), nodes.Node(1).Address())
			}}
			wantRate(t, rate, func() int {
				wantCode(t, c.produce(12, -1, made, 0, batch).ErrorCode, nil)
				return len(batch)
			})
		}
	})
}
