// Package acl decides what a caller may do, as Kafka's StandardAuthorizer does.
// A Rule allows or denies one thing, a Set holds a cluster's rules, and an
// Authorizer applies them together with a node's settings. A denial outranks
// any permission, and until the rules are loaded only super users pass.
package acl

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
)

// The kinds of resource that requests act on.
const (
	Topic           = kmsg.ACLResourceTypeTopic
	Group           = kmsg.ACLResourceTypeGroup
	Cluster         = kmsg.ACLResourceTypeCluster
	TransactionalID = kmsg.ACLResourceTypeTransactionalId
)

// How a rule names its resources, and what it says of them.
const (
	Literal  = kmsg.ACLResourcePatternTypeLiteral
	Prefixed = kmsg.ACLResourcePatternTypePrefixed

	Allow = kmsg.ACLPermissionTypeAllow
	Deny  = kmsg.ACLPermissionTypeDeny
)

const (
	// ClusterName is the name of the one resource of type Cluster.
	ClusterName = "kafka-cluster"
	// Wildcard stands for every host, and as a literal name for every resource.
	Wildcard = "*"
	// Everyone stands for every principal.
	Everyone auth.Principal = "User:*"
)

// Rule is one ACL. Two rules are the same only if they are spelled the same.
type Rule struct {
	Resource   kmsg.ACLResourceType        `json:"resource"`
	Pattern    kmsg.ACLResourcePatternType `json:"pattern"`
	Name       string                      `json:"name"`
	Principal  auth.Principal              `json:"principal"`
	Host       string                      `json:"host"`
	Operation  kmsg.ACLOperation           `json:"operation"`
	Permission kmsg.ACLPermissionType      `json:"permission"`
}

// Check returns why r cannot be a rule, or nil.
func (r Rule) Check() error {
	switch {
	case r.Resource < Topic || r.Resource > kmsg.ACLResourceTypeUser:
		return fmt.Errorf("an ACL cannot have the resource type %s", r.Resource)
	case r.Pattern != Literal && r.Pattern != Prefixed:
		return fmt.Errorf("an ACL is LITERAL or PREFIXED, not %s", r.Pattern)
	case r.Operation < All || r.Operation > lastOperation:
		return fmt.Errorf("an ACL cannot have the operation %s", r.Operation)
	case r.Permission != Allow && r.Permission != Deny:
		return fmt.Errorf("an ACL is ALLOW or DENY, not %s", r.Permission)
	case r.Name == "":
		return errors.New("the resource's name is empty")
	case r.Resource == Cluster && r.Name != ClusterName:
		return errors.New("the only name of a CLUSTER resource is " + ClusterName)
	case !strings.Contains(string(r.Principal), ":"):
		return errors.New("a principal is a type and a name, as in User:billing")
	case r.Host == "":
		return errors.New("the host is empty; * stands for any")
	case !utf8.ValidString(r.Name) || !utf8.ValidString(string(r.Principal)) || !utf8.ValidString(r.Host):
		return errors.New("an ACL's name, principal and host must be UTF-8")
	case strings.Contains(r.Host, "/"):
		if _, err := netip.ParsePrefix(r.Host); err != nil {
			return errors.New("a host with a slash must be a network, as in 10.1.0.0/16")
		}
	}
	return nil
}

// compare keeps together the rules of one pattern, and in those one principal's.
func (r *Rule) compare(other *Rule) int {
	if order := cmp.Or(int(r.Resource-other.Resource), int(r.Pattern-other.Pattern), strings.Compare(r.Name, other.Name)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(r.Principal, other.Principal), strings.Compare(r.Host, other.Host),
		int(r.Operation-other.Operation), int(r.Permission-other.Permission))
}

func (r *Rule) samePattern(other *Rule) bool {
	return r.Resource == other.Resource && r.Pattern == other.Pattern && r.Name == other.Name
}

// covers reports whether the rule's pattern takes in that name.
func (r *Rule) covers(name string) bool {
	if r.Pattern == Prefixed {
		return strings.HasPrefix(name, r.Name)
	}
	return r.Name == name || r.Name == Wildcard
}

func (r *Rule) appliesTo(who auth.Identity) bool {
	return (r.Principal == who.Principal || r.Principal == Everyone) && coversHost(r.Host, who.Host)
}

// coversHost compares addresses, not their spellings: Java writes ::1 as
// 0:0:0:0:0:0:0:1.
func coversHost(pattern, host string) bool {
	if pattern == Wildcard || pattern == host {
		return true
	}
	caller, ok := parseAddress(host)
	if strings.Contains(pattern, "/") {
		network, err := netip.ParsePrefix(pattern)
		return ok && err == nil && (network.Contains(caller) || network.Addr().Is4In6() && network.Contains(netip.AddrFrom16(caller.As16())))
	}
	named, _ := parseAddress(pattern)
	return ok && named == caller
}

func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	return address.Unmap().WithZone(""), err == nil
}
