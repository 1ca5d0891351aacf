//go:build conformance

package conformance

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	aclRule   = kmsg.CreateACLsRequestCreation
	aclFilter = kmsg.DeleteACLsRequestFilter
)

func allow(user string, op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) aclRule {
	return aclRule{
		ResourceType: resource, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + user, Host: "*", Operation: op, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
}

func allowPrefix(user string, op kmsg.ACLOperation, resource kmsg.ACLResourceType, prefix string) aclRule {
	rule := allow(user, op, resource, prefix)
	rule.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	return rule
}

// but returns a changed copy.
func but[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func createACLsRequest(rules ...aclRule) *kmsg.CreateACLsRequest {
	return &kmsg.CreateACLsRequest{Creations: rules}
}

func deleteACLsRequest(filters ...aclFilter) *kmsg.DeleteACLsRequest {
	return &kmsg.DeleteACLsRequest{Filters: filters}
}

func describeACLsRequest(f aclFilter) *kmsg.DescribeACLsRequest {
	return &kmsg.DescribeACLsRequest{
		ResourceType: f.ResourceType, ResourceName: f.ResourceName, ResourcePatternType: f.ResourcePatternType,
		Principal: f.Principal, Host: f.Host, Operation: f.Operation, PermissionType: f.PermissionType,
	}
}

func rulesOf(user string) aclFilter {
	return aclFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Principal: new("User:" + user), Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
}

// grant puts rules in force until the story ends.
func (s *side) grant(rules ...aclRule) {
	var filters []aclFilter
	for _, r := range rules {
		filters = append(filters, aclFilter{
			ResourceType: r.ResourceType, ResourceName: &r.ResourceName, ResourcePatternType: r.ResourcePatternType,
			Principal: &r.Principal, Host: &r.Host, Operation: r.Operation, PermissionType: r.PermissionType,
		})
	}
	s.cleanup(func() { atNewest(s, deleteACLsRequest(filters...)) })
	if reply := atNewest(s, createACLsRequest(rules...)); !succeeded(reply) {
		s.fatalf("granting: %s", s.normalise("", reply))
	}
	s.awaitEffect()
}

// ownUser returns a user that is the case's own, and whose rules end with it.
func (s *side) ownUser() string {
	user := s.name("ann")
	s.cleanup(func() { atNewest(s, deleteACLsRequest(rulesOf(user))) })
	return user
}

// assortedRules differ from each other in every way that a filter can tell.
func assortedRules(s *side, user string) []aclRule {
	const read, onTopic = kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic
	orders := allow(user, read, onTopic, s.name("orders"))
	return []aclRule{
		orders, allowPrefix(user, read, onTopic, s.name("ord")), allow(user, read, onTopic, "*"),
		allow(user, kmsg.ACLOperationAll, kmsg.ACLResourceTypeGroup, s.name("readers")),
		but(orders, func(r *aclRule) { r.Host = "127.0.0.9" }),
		but(orders, func(r *aclRule) { r.Operation, r.PermissionType = kmsg.ACLOperationWrite, kmsg.ACLPermissionTypeDeny }),
	}
}

func assortedFilters(s *side, user string) []aclFilter {
	var filters []aclFilter
	for _, narrow := range []func(*aclFilter){
		func(f *aclFilter) { f.ResourceName = new("") },
		func(f *aclFilter) { f.Operation = kmsg.ACLOperationDescribe },
		func(f *aclFilter) { f.Host = new("127.0.0.9") },
		func(f *aclFilter) { f.PermissionType = kmsg.ACLPermissionTypeDeny },
		func(f *aclFilter) { f.Operation = kmsg.ACLOperationAll },
		func(f *aclFilter) { f.ResourceName = new(s.name("orders")) },
		func(f *aclFilter) {
			f.ResourceName, f.ResourcePatternType = new(s.name("orders")), kmsg.ACLResourcePatternTypeMatch
		},
		func(f *aclFilter) { f.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed },
		func(f *aclFilter) { f.ResourceType = kmsg.ACLResourceTypeGroup },
		func(*aclFilter) {},
	} {
		filters = append(filters, but(rulesOf(user), narrow))
	}
	return filters
}

const vagueACL = "UNKNOWN in an ACL or a filter; ANY or MATCH in an ACL"

// tryBadFilters has each number in a filter be unknown in turn.
func tryBadFilters[R kmsg.Response](s *side, requestFor func(aclFilter) request[R]) {
	s.differs(vagueACL, "* 0", "closed", "INVALID_REQUEST")
	for _, n := range []int8{0, 15, 99} {
		for field, spoil := range inOrder(map[string]func(*aclFilter){
			"resource":   func(f *aclFilter) { f.ResourceType = kmsg.ACLResourceType(n) },
			"pattern":    func(f *aclFilter) { f.ResourcePatternType = kmsg.ACLResourcePatternType(n) },
			"operation":  func(f *aclFilter) { f.Operation = kmsg.ACLOperation(n) },
			"permission": func(f *aclFilter) { f.PermissionType = kmsg.ACLPermissionType(n) },
		}) {
			try(s, fmt.Sprint(field, " ", n), requestFor(but(rulesOf(s.name("ann")), spoil)))
		}
	}
}

func TestCreateACLs(t *testing.T) {
	cases := api(t, kmsg.CreateACLs).on(secured)

	cases.story("new and repeated rules", func(s *side) {
		user := s.ownUser()
		rules := assortedRules(s, user)
		ask(s, createACLsRequest(rules[0], rules[0]))
		change(s, createACLsRequest(rules...))
		ask(s, describeACLsRequest(rulesOf(user)))
		ask(s, createACLsRequest())
	})

	cases.from(1).story("each value of each field", func(s *side) {
		s.differs(vagueACL, "* 0", "closed", "INVALID_REQUEST")
		s.differs(vagueACL, "* 1", "UNKNOWN_SERVER_ERROR", "INVALID_REQUEST")
		s.differs(vagueACL, "pattern 2", "UNKNOWN_SERVER_ERROR", "INVALID_REQUEST")
		s.differs("The operation `TWO_PHASE_COMMIT`", "operation 15", "NONE", "INVALID_REQUEST")
		rule := allow(s.ownUser(), kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, s.name("orders"))
		attempt := func(field string, value any, change func(*aclRule)) {
			try(s, fmt.Sprint(field, " ", value), createACLsRequest(but(rule, change)))
		}
		for n := range int8(17) {
			attempt("operation", n, func(r *aclRule) { r.Operation = kmsg.ACLOperation(n) })
		}
		for n := range int8(9) {
			attempt("resource", n, func(r *aclRule) { r.ResourceType = kmsg.ACLResourceType(n) })
		}
		for n := range int8(6) {
			attempt("pattern", n, func(r *aclRule) { r.ResourcePatternType = kmsg.ACLResourcePatternType(n) })
			attempt("permission", n, func(r *aclRule) { r.PermissionType = kmsg.ACLPermissionType(n) })
		}
		for _, host := range []string{"", "localhost", "127.0.0.0/8", "127.0.0.1/8", "127.0.0.0/33", "::1/128", "a/b"} {
			attempt("host", host, func(r *aclRule) { r.Host = host })
		}
		attempt("name", "empty", func(r *aclRule) { r.ResourceName = "" })
		attempt("principal", "without a type", func(r *aclRule) { r.Principal = s.name("ann") })
	})

	cases.on(plain).story("without an authorizer", func(s *side) {
		ask(s, createACLsRequest(assortedRules(s, "ann")[:2]...))
	})
}

func TestDescribeACLs(t *testing.T) {
	cases := api(t, kmsg.DescribeACLs).on(secured)

	cases.story("each filter", func(s *side) {
		user := s.ownUser()
		s.grant(assortedRules(s, user)...)
		for _, filter := range assortedFilters(s, user) {
			ask(s, describeACLsRequest(filter))
		}
	})

	cases.from(1).story("bad filters", func(s *side) {
		tryBadFilters(s, func(f aclFilter) request[*kmsg.DescribeACLsResponse] { return describeACLsRequest(f) })
	})

	cases.on(plain).story("without an authorizer", func(s *side) { ask(s, describeACLsRequest(rulesOf("ann"))) })
}

func TestDeleteACLs(t *testing.T) {
	cases := api(t, kmsg.DeleteACLs).on(secured)

	cases.story("each filter", func(s *side) {
		user := s.ownUser()
		s.grant(assortedRules(s, user)...)
		for _, filter := range assortedFilters(s, user) {
			ask(s, deleteACLsRequest(filter))
		}
		ask(s, deleteACLsRequest())
	})

	cases.story("filters that overlap", func(s *side) {
		user := s.ownUser()
		s.grant(assortedRules(s, user)...)
		change(s, deleteACLsRequest(assortedFilters(s, user)...))
		ask(s, describeACLsRequest(rulesOf(user)))
	})

	cases.from(1).story("bad filters", func(s *side) {
		tryBadFilters(s, func(f aclFilter) request[*kmsg.DeleteACLsResponse] { return deleteACLsRequest(f) })
	})

	cases.on(plain).story("without an authorizer", func(s *side) { ask(s, deleteACLsRequest(rulesOf("ann"), rulesOf("bob"))) })
}
