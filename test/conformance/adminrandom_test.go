//go:build conformance

package conformance

import (
	"math/rand/v2"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/auth/users"
)

// operator takes random steps as a super user, or as a user whose rights change.
type operator struct {
	*side
	random   *rand.Rand
	user     string
	userConn *conn
}

// look sends a request as either user and in any version, and compares the reply.
func look[R kmsg.Response](o operator, r request[R]) R {
	return askAt(pick(o.random, o.conn, o.conn, o.userConn), o.anyVersion(o.random, kmsg.Key(r.Key()), 0), r)
}

// alter is look for a request that may change something.
func alter[R kmsg.Response](o operator, r request[R]) {
	// Only a deletion of topics can succeed in part.
	if succeeded(look(o, r)) || r.Key() == kmsg.DeleteTopics.Int16() {
		o.awaitEffect()
	}
}

func (o operator) topic() string { return o.name(pick(o.random, "a", "ab", "b")) }

func (o operator) edit() configEdit {
	return pick(o.random,
		setTo("retention.ms", pick(o.random, "-1", "-2", "100000000")), unset("retention.ms"),
		setTo("min.compaction.lag.ms", "5000"), setTo("max.compaction.lag.ms", pick(o.random, "4000", "6000")),
		appendTo("cleanup.policy", "compact"), subtractFrom("cleanup.policy", "delete"), unset("cleanup.policy"))
}

func (o operator) rule() aclRule {
	op := pick(o.random, acl.All, acl.All, acl.Create, acl.Delete, acl.Alter, acl.Describe, acl.AlterConfigs, acl.DescribeConfigs)
	rule := pick(o.random, allow(o.user, op, acl.Topic, o.topic()), allowPrefix(o.user, op, acl.Topic, o.name(pick(o.random, "", "a"))))
	rule.PermissionType = pick(o.random, acl.Allow, acl.Allow, acl.Allow, acl.Deny)
	return rule
}

func (o operator) filter() aclFilter {
	filter := rulesOf(o.user)
	filter.ResourceName = new(o.topic())
	filter.ResourcePatternType = pick(o.random, acl.Literal, acl.Prefixed, kmsg.ACLResourcePatternTypeMatch)
	return filter
}

func TestRandomAdministration(t *testing.T) {
	api(t, kmsg.CreateTopics).on(secured).sequences(60, func(s *side, random *rand.Rand) []step {
		s.createsWithStoredMinISR()
		o := operator{side: s, random: random}
		o.userConn, o.user = s.asOwnUser()
		for _, short := range []string{"a", "ab", "b"} {
			s.deleteLater(s.name(short))
		}
		app, ben := quotaEntity{quotaClient(s.name("app"))}, s.name("ben")
		s.liftLater(app)
		credentials := []scramUpsertion{s.credential(ben, users.SHA256), s.credential(ben, users.SHA512)}

		return []step{
			{5, func() { alter(o, createTopicsRequest(counted(o.topic(), pick[int32](random, -1, 0, 1, 2), 1))) }},
			{2, func() { alter(o, deleteTopicsRequest(o.topic(), o.topic())) }},
			{2, func() { alter(o, growRequest(o.topic(), 1+random.Int32N(3))) }},
			{4, func() { alter(o, topicResource(o.topic()).edit(o.edit(), o.edit())) }},
			{1, func() { alter(o, topicResource(o.topic()).replace(o.edit())) }},
			{3, func() {
				look(o, topicResource(o.topic()).describe("retention.ms", "cleanup.policy", "min.compaction.lag.ms", "max.compaction.lag.ms"))
			}},
			{2, func() {
				look(o, &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 10, Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: o.topic()}}})
			}},
			{1, func() { look(o, electRequest(preferredElection, o.topic(), random.Int32N(3))) }},
			{1, func() {
				look(o, reassignRequest(o.topic(), random.Int32N(3), pick(random, nil, []int32{1}, []int32{2})...))
			}},
			{4, func() { alter(o, createACLsRequest(o.rule())) }},
			{1, func() { alter(o, deleteACLsRequest(o.filter())) }},
			{1, func() { look(o, describeACLsRequest(o.filter())) }},
			{1, func() {
				alter(o, app.alter(quotaEdit{Key: pick(random, quotaKeys...), Value: pick(random, 0, 0.5, 100), Remove: random.IntN(3) == 0}))
				s.showQuotas(false)
			}},
			{1, func() {
				u := pick(random, credentials...)
				alter(o, pick(random, setUsersRequest(u), deleteUsersRequest(scramDeletion{Name: ben, Mechanism: u.Mechanism})))
				look(o, describeUsersRequest(ben))
			}},
		}
	})
}
