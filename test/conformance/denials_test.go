//go:build conformance

package conformance

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/internal/auth/acl"
	"highwater/internal/auth/users"
	"highwater/test/secure"
)

// scene has a resource of each kind. Only the topic exists.
type scene struct {
	*side
	orders       topic
	group, txnID string
}

// guarded is an API, and a request that names the scene's resources.
type guarded struct {
	key kmsg.Key
	// needs is granted one after another, and the request is sent again after each.
	needs []permission
	send  func(c *conn, x scene)
}

type permission struct {
	op       kmsg.ACLOperation
	resource kmsg.ACLResourceType
}

func needing(resource kmsg.ACLResourceType, ops ...kmsg.ACLOperation) (needs []permission) {
	for _, op := range ops {
		needs = append(needs, permission{op, resource})
	}
	return needs
}

func (p permission) rule(s *side, user string) aclRule {
	if p.resource == acl.Cluster {
		return allow(user, p.op, p.resource, acl.ClusterName)
	}
	return allowPrefix(user, p.op, p.resource, s.name(""))
}

func newScene(s *side) scene {
	return scene{s, s.createTopic("orders", 1), s.name("readers"), s.name("writer")}
}

// asOwnUser returns a connection of a user that no other case has, so that it
// can be given rights on the cluster.
func (s *side) asOwnUser() (*conn, string) {
	user := s.ownUser()
	atNewest(s, setUsersRequest(s.credential(user, users.SHA256)))
	s.awaitEffect()
	c, mechanism := s.greeted("SCRAM-SHA-256"), scram.Auth{User: user, Pass: secure.Password(user)}.AsSha256Mechanism()
	if !logInByScram(c, mechanism) {
		s.fatalf("%s cannot log in", user)
	}
	return c, user
}

func TestDenials(t *testing.T) {
	for _, g := range slices.Concat(guardedRecords, guardedGroups, guardedTransactions, guardedAdministration) {
		// A denial changes nothing, so one scene serves for every version.
		api(t, g.key).on(secured).newest().story(g.key.Name(), func(s *side) {
			x, served := newScene(s), s.pair.highwater.versions[g.key.Int16()]
			if g.key == kmsg.Produce {
				served.oldest = oldestProduce
			}
			c, user := s.asOwnUser()
			for version := served.oldest; version <= served.newest; version++ {
				s.version = version
				s.use(g.key, version)
				g.send(c, x)
			}
			for _, p := range g.needs {
				s.grant(p.rule(s, user))
				g.send(c, x)
			}
		})
	}
}

func TestRightsDuringAFetch(t *testing.T) {
	cases := api(t, kmsg.Fetch).on(secured).newest()

	cases.story("another user names the session", func(s *side) {
		s.differs("Another principal names a fetch session", "continuing it", "NONE", "FETCH_SESSION_ID_NOT_FOUND")
		request := fetchRequest(s.createTopic("orders", 1), 0, 0)
		s.grant(allowPrefix("alice", acl.Read, acl.Topic, s.name("")))
		request.SessionEpoch = 0
		request.SessionID, request.SessionEpoch = ask(s, request).SessionID, 1
		try(s.as("alice"), "continuing it", request)
	})
}
