package acl

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
)

// Settings are a node's, by their Kafka names.
type Settings struct {
	SuperUsers    string // super.users
	OpenByDefault bool   // allow.everyone.if.no.acl.found
}

// Authorizer answers for one node. A nil one allows everything.
type Authorizer struct {
	superUsers    []auth.Principal
	openByDefault bool
	rules         func() *Set
	memo          atomic.Pointer[memo]
}

// NewAuthorizer takes a function that returns the rules in force, or nil until
// they are loaded. Until then only super users pass.
func NewAuthorizer(s Settings, rules func() *Set) *Authorizer {
	a := &Authorizer{superUsers: []auth.Principal{auth.Self}, openByDefault: s.OpenByDefault, rules: rules}
	for user := range strings.SplitSeq(s.SuperUsers, ";") {
		if user = strings.TrimSpace(user); user != "" {
			a.superUsers = append(a.superUsers, auth.Principal(user))
		}
	}
	return a
}

// Loaded reports whether the rules are known.
func (a *Authorizer) Loaded() bool { return a == nil || a.rules() != nil }

// Allows reports whether who may do op to a resource.
func (a *Authorizer) Allows(who auth.Identity, op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) bool {
	return a == nil || a.permitted(question{who, resource, name}).Has(op)
}

// Operations returns all that who may do to a resource.
func (a *Authorizer) Operations(who auth.Identity, resource kmsg.ACLResourceType, name string) Operations {
	if a == nil {
		return OperationsOn(resource)
	}
	return a.permitted(question{who, resource, name}) & OperationsOn(resource)
}

func (a *Authorizer) permitted(q question) Operations {
	if slices.Contains(a.superUsers, q.who.Principal) {
		return everything
	}
	set := a.rules()
	if set == nil {
		return 0
	}
	m := a.memo.Load()
	if m == nil || m.set != set {
		m = &memo{set: set, seed: maphash.MakeSeed()}
		a.memo.Store(m)
	}
	v := m.judge(q)
	if !v.guarded && a.openByDefault {
		return everything
	}
	return v.allowed &^ v.denied
}

// AllowsAny reports whether who may do op to at least one resource of a kind,
// which need not exist.
func (a *Authorizer) AllowsAny(who auth.Identity, op kmsg.ACLOperation, resource kmsg.ACLResourceType) bool {
	// No rule has the empty name, so it stands for what only wildcards cover.
	if a.Allows(who, op, resource, "") {
		return true
	}
	set := a.rules()
	if set == nil {
		return false
	}
	for r := range set.from(&Rule{Resource: resource}) {
		if r.Resource != resource {
			break
		}
		if r.Permission != Allow || !r.appliesTo(who) || !r.operations().Has(op) {
			continue
		}
		example := r.Name
		if r.Pattern == Prefixed {
			example += "\xff" // A name under the prefix that no narrower rule can deny.
		}
		if !set.judge(who, resource, example).denied.Has(op) {
			return true
		}
	}
	return false
}
