package wire

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/test/cluster"
	"highwater/test/secure"
)

type aclOf = kmsg.CreateACLsRequestCreation

var withAlice = secure.ACLs("alice")

func connectAlice(t *testing.T, c *cluster.Cluster, node int32) *client {
	return &client{t: t, dial: func() (net.Conn, error) {
		return c.DialWith(t.Context(), withAlice.Login("alice"), c.Node(node).Address())
	}}
}

// underACLs runs a story on a lone broker, with a super user and alice, who may do nothing yet.
func underACLs(t *testing.T, story func(t *testing.T, c *cluster.Cluster, admin, alice *client)) {
	shape := cluster.Combined(1, "offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", "group.initial.rebalance.delay.ms=0")
	cluster.Run(t, shape.Secured(withAlice), func(t *testing.T, c *cluster.Cluster) {
		story(t, c, connect(t, c, 1), connectAlice(t, c, 1))
	})
}

func aliceMay(op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) aclOf {
	return aclOf{
		ResourceType: resource, ResourceName: name, ResourcePatternType: acl.Literal,
		Principal: "User:alice", Host: "*", Operation: op, PermissionType: acl.Allow,
	}
}

func (c *client) createACLs(version int16, rules ...aclOf) []kmsg.CreateACLsResponseResult {
	c.t.Helper()
	return ask[*kmsg.CreateACLsResponse](c, &kmsg.CreateACLsRequest{Version: version, Creations: rules}).Results
}

func (c *client) addACLs(rules ...aclOf) {
	c.t.Helper()
	for _, result := range c.createACLs(3, rules...) {
		must(c.t, kerr.ErrorForCode(result.ErrorCode))
	}
}

func (c *client) deleteACLs(version int16, filters ...kmsg.DeleteACLsRequestFilter) []kmsg.DeleteACLsResponseResult {
	c.t.Helper()
	return ask[*kmsg.DeleteACLsResponse](c, &kmsg.DeleteACLsRequest{Version: version, Filters: filters}).Results
}

// aclsOn is a filter of topics' rules. The empty name is any.
func aclsOn(pattern kmsg.ACLResourcePatternType, name string) kmsg.DeleteACLsRequestFilter {
	filter := kmsg.DeleteACLsRequestFilter{
		ResourceType: acl.Topic, ResourcePatternType: pattern, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	if name != "" {
		filter.ResourceName = &name
	}
	return filter
}

var everyACL = aclsOn(kmsg.ACLResourcePatternTypeAny, "")

func (c *client) describeACLs(version int16, f kmsg.DeleteACLsRequestFilter) *kmsg.DescribeACLsResponse {
	c.t.Helper()
	return ask[*kmsg.DescribeACLsResponse](c, &kmsg.DescribeACLsRequest{
		Version: version, ResourceType: f.ResourceType, ResourceName: f.ResourceName, ResourcePatternType: f.ResourcePatternType,
		Principal: f.Principal, Host: f.Host, Operation: f.Operation, PermissionType: f.PermissionType,
	})
}

// listACLs gives each pattern's name and number of rules.
func (c *client) listACLs(f kmsg.DeleteACLsRequestFilter) string {
	c.t.Helper()
	var listed []string
	for _, resource := range c.describeACLs(3, f).Resources {
		listed = append(listed, fmt.Sprint(resource.ResourceName, ":", len(resource.ACLs)))
	}
	return strings.Join(listed, " ")
}

func TestAnACLIsCreatedDescribedAndDeletedInEveryVersion(t *testing.T) {
	underACLs(t, func(t *testing.T, c *cluster.Cluster, admin, _ *client) {
		rule, filter := aliceMay(acl.Read, acl.Topic, "t"), aclsOn(acl.Literal, "t")
		for _, v := range admin.versions(kmsg.CreateACLs, 0) {
			want(t, admin.createACLs(v, rule, rule), make([]kmsg.CreateACLsResponseResult, 2), v)
			want(t, admin.createACLs(v, rule), make([]kmsg.CreateACLsResponseResult, 1), v, "again")
			want(t, admin.describeACLs(v, filter).Resources, []kmsg.DescribeACLsResponseResource{{
				ResourceType: acl.Topic, ResourceName: "t", ResourcePatternType: acl.Literal,
				ACLs: []kmsg.DescribeACLsResponseResourceACL{{Principal: "User:alice", Host: "*", Operation: acl.Read, PermissionType: acl.Allow}},
			}}, v)
			deleted := kmsg.DeleteACLsResponseResult{MatchingACLs: []kmsg.DeleteACLsResponseResultMatchingACL{{
				ResourceType: acl.Topic, ResourceName: "t", ResourcePatternType: acl.Literal,
				Principal: "User:alice", Host: "*", Operation: acl.Read, PermissionType: acl.Allow,
			}}}
			want(t, admin.deleteACLs(v, filter, filter), []kmsg.DeleteACLsResponseResult{deleted, deleted}, v)
			want(t, admin.deleteACLs(v, filter), make([]kmsg.DeleteACLsResponseResult, 1), v, "again")
		}
		for _, change := range []string{"created an ACL", "deleted an ACL"} {
			want(t, slices.ContainsFunc(strings.Split(c.Journal(), "\n"), func(line string) bool {
				return strings.Contains(line, change) && strings.Contains(line, "User:alice") && strings.Contains(line, "User:admin")
			}), true, "logged with the rule and who asked:", change)
		}
	})
}

func TestAFilterPicksACLsByEachField(t *testing.T) {
	underACLs(t, func(t *testing.T, _ *cluster.Cluster, admin, _ *client) {
		prefixed, denial := aliceMay(acl.Read, acl.Topic, "or"), aliceMay(acl.Write, acl.Topic, "orders")
		prefixed.ResourcePatternType = acl.Prefixed
		denial.Principal, denial.Host, denial.PermissionType = "User:*", "10.0.0.1", acl.Deny
		admin.addACLs(prefixed, denial, aliceMay(acl.Read, acl.Topic, "orders"), aliceMay(acl.Read, acl.Topic, "or"),
			aliceMay(acl.All, acl.Topic, "*"), aliceMay(acl.Read, acl.Group, "orders"))

		want(t, admin.listACLs(everyACL), "*:1 or:1 orders:2 or:1")
		want(t, admin.listACLs(aclsOn(acl.Literal, "or")), "or:1")
		want(t, admin.listACLs(aclsOn(acl.Prefixed, "orders")), "")
		want(t, admin.listACLs(aclsOn(kmsg.ACLResourcePatternTypeAny, "or")), "or:1 or:1")
		want(t, admin.listACLs(aclsOn(kmsg.ACLResourcePatternTypeMatch, "orders")), "*:1 orders:2 or:1")
		byPrincipal, byHost, byOperation, byPermission := everyACL, everyACL, everyACL, everyACL
		byPrincipal.Principal, byHost.Host, byOperation.Operation, byPermission.PermissionType = new("User:*"), new("10.0.0.1"), acl.Write, acl.Deny
		for i, filter := range []kmsg.DeleteACLsRequestFilter{byPrincipal, byHost, byOperation, byPermission} {
			want(t, admin.listACLs(filter), "orders:1", i)
		}

		results := admin.deleteACLs(3, aclsOn(0, "or"), aclsOn(kmsg.ACLResourcePatternTypeMatch, "orders"))
		wantCode(t, results[0].ErrorCode, kerr.InvalidRequest)
		wantCode(t, admin.describeACLs(3, aclsOn(0, "or")).ErrorCode, kerr.InvalidRequest)
		want(t, admin.listACLs(aclsOn(9, "or")), "")
		want(t, len(results[1].MatchingACLs), 4)
		ofAnyResource := everyACL
		ofAnyResource.ResourceType = kmsg.ACLResourceTypeAny
		want(t, admin.listACLs(ofAnyResource), "or:1 orders:1")
	})
}

func TestABadACLFailsAloneAndTooManyTogether(t *testing.T) {
	underACLs(t, func(t *testing.T, _ *cluster.Cluster, admin, _ *client) {
		good := aliceMay(acl.Read, acl.Topic, "t")
		for i, spoil := range []func(*aclOf){
			func(a *aclOf) { a.ResourceType = kmsg.ACLResourceTypeAny },
			func(a *aclOf) { a.ResourceType = 99 },
			func(a *aclOf) { a.ResourceType = acl.Cluster },
			func(a *aclOf) { a.ResourcePatternType = kmsg.ACLResourcePatternTypeMatch },
			func(a *aclOf) { a.ResourceName = "" },
			func(a *aclOf) { a.ResourceName = "\xff" },
			func(a *aclOf) { a.ResourceName = strings.Repeat("n", 5000) },
			func(a *aclOf) { a.Principal = "alice" },
			func(a *aclOf) { a.Host = "" },
			func(a *aclOf) { a.Host = "10.0.0.0/33" },
			func(a *aclOf) { a.Operation = kmsg.ACLOperationAny },
			func(a *aclOf) { a.Operation = -1 },
			func(a *aclOf) { a.PermissionType = kmsg.ACLPermissionTypeAny },
		} {
			bad := good
			spoil(&bad)
			results := admin.createACLs(3, bad, good)
			wantCode(t, results[0].ErrorCode, kerr.InvalidRequest, i)
			wantCode(t, results[1].ErrorCode, nil, i)
		}
		want(t, admin.listACLs(everyACL), "t:1")

		many := make([]aclOf, 10_001)
		for i := range many {
			many[i] = aliceMay(acl.Read, acl.Topic, fmt.Sprint(i))
		}
		wantCode(t, admin.createACLs(3, many...)[0].ErrorCode, kerr.PolicyViolation)
		admin.addACLs(many[1:]...)
		want(t, *admin.deleteACLs(3, everyACL)[0].ErrorMessage, "one request may create or delete at most 10000 ACLs")
		want(t, len(admin.describeACLs(3, everyACL).Resources), 10_001)
	})
}

func TestWithNoAuthorizerTheACLAPIsSaySecurityIsDisabled(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		wantCode(t, c.describeACLs(3, everyACL).ErrorCode, kerr.SecurityDisabled)
		wantCode(t, c.createACLs(3, aliceMay(acl.Read, acl.Topic, "t"))[0].ErrorCode, kerr.SecurityDisabled)
		wantCode(t, c.deleteACLs(3, everyACL)[0].ErrorCode, kerr.SecurityDisabled)
	})
}

func TestEveryBrokerEnforcesAnACLOnceItIsAcknowledgedAndNoneServesByOldOnes(t *testing.T) {
	cluster.Run(t, cluster.Separate().Secured(withAlice), func(t *testing.T, c *cluster.Cluster) {
		admin := connect(t, c, 1)
		admin.addACLs(aliceMay(acl.Describe, acl.Cluster, acl.ClusterName))
		for node := range int32(3) {
			wantCode(t, connectAlice(t, c, node+1).describeACLs(3, everyACL).ErrorCode, nil, "at node", node+1)
		}

		c.Node(3).Terminate()
		onCluster := everyACL
		onCluster.ResourceType = acl.Cluster
		want(t, len(admin.deleteACLs(3, onCluster)[0].MatchingACLs), 1)
		news := c.Hold(cluster.RaftTo(3))
		c.Node(3).Start()
		time.AfterFunc(5*time.Second, news.Release)
		want(t, took(func() {
			wantCode(t, connectAlice(t, c, 3).describeACLs(3, everyACL).ErrorCode, kerr.ClusterAuthorizationFailed)
		}) >= 5*time.Second, true, "the request waited for the node to catch up")
	})
}

func TestAControllerLetsOnlySuperUsersInUntilItHasLoadedTheACLs(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(withAlice), func(t *testing.T, c *cluster.Cluster) {
		connect(t, c, 1).addACLs(aliceMay(acl.Describe, acl.Cluster, acl.ClusterName))
		describeAs := func(user string) int16 {
			request := kmsg.NewPtrDescribeACLsRequest()
			request.ResourceType, request.Operation, request.PermissionType = acl.Cluster, acl.Describe, acl.Allow
			reply, err := c.SendAs(t.Context(), user, fmt.Sprint(cluster.Host(3), ":", cluster.ControllerPort), request)
			must(t, err)
			return reply.(*kmsg.DescribeACLsResponse).ErrorCode
		}
		c.Node(3).Terminate()
		c.Node(3).IsolateFromNodes()
		c.Node(3).Start()
		time.Sleep(time.Second)
		wantCode(t, describeAs("alice"), kerr.ClusterAuthorizationFailed, "though its own store permits her")
		wantCode(t, describeAs(secure.Admin), nil)
		want(t, c.Logged("only super.users pass until this node has loaded the ACLs"), true)

		c.Node(3).Rejoin()
		c.AwaitReady()
		c.Node(3).IsolateFromNodes()
		time.Sleep(time.Minute)
		wantCode(t, describeAs("alice"), nil, "once loaded, with or without a quorum")
		c.Node(3).Rejoin()
	})
}
