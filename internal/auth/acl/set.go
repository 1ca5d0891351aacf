package acl

import (
	"iter"
	"strings"

	"github.com/google/btree"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
)

const treeDegree = 16

// Set is immutable. It shares with its successors whatever did not change, so
// neither a change nor a question costs in proportion to the number of rules.
type Set struct {
	rules *btree.BTreeG[*Rule]
}

// NewSet returns a set of those rules.
func NewSet(rules ...Rule) *Set {
	empty := Set{rules: btree.NewG(treeDegree, func(a, b *Rule) bool { return a.compare(b) < 0 })}
	return empty.With(rules, nil)
}

// With returns the set that has the added rules too, and lacks the removed ones.
func (s *Set) With(added, removed []Rule) *Set {
	// Clone writes to its receiver, which others may be reading, so it is given a copy.
	rules := new(*s.rules).Clone()
	for _, r := range added {
		rules.ReplaceOrInsert(&r)
	}
	for _, r := range removed {
		rules.Delete(&r)
	}
	return &Set{rules: rules}
}

// Len returns the number of rules.
func (s *Set) Len() int { return s.rules.Len() }

// Has reports whether r is among the rules.
func (s *Set) Has(r Rule) bool { return s.rules.Has(&r) }

// All yields the rules, with those of one pattern together.
func (s *Set) All() iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		s.rules.Ascend(func(r *Rule) bool { return yield(*r) })
	}
}

func (s *Set) from(first *Rule) iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) { s.rules.AscendGreaterOrEqual(first, yield) }
}

// verdict is what the rules say of one caller and one resource.
type verdict struct {
	allowed, denied Operations
	guarded         bool // some rule covers the resource, whomever it is for
}

func (s *Set) judge(who auth.Identity, resource kmsg.ACLResourceType, name string) (v verdict) {
	s.consult(&v, who, Rule{Resource: resource, Pattern: Literal, Name: name})
	s.consult(&v, who, Rule{Resource: resource, Pattern: Literal, Name: Wildcard})
	for prefix := range s.prefixesOf(resource, name) {
		s.consult(&v, who, Rule{Resource: resource, Pattern: Prefixed, Name: prefix})
	}
	return v
}

// consult adds to v the rules that have exactly that pattern.
func (s *Set) consult(v *verdict, who auth.Identity, pattern Rule) {
	if !s.hasPattern(&pattern) {
		return
	}
	v.guarded = true
	for _, pattern.Principal = range [...]auth.Principal{who.Principal, Everyone} {
		for r := range s.from(&pattern) {
			if !r.samePattern(&pattern) || r.Principal != pattern.Principal {
				break
			}
			switch {
			case !coversHost(r.Host, who.Host):
			case r.Permission == Allow:
				v.allowed |= r.operations()
			default:
				v.denied |= r.operations()
			}
		}
	}
}

func (s *Set) hasPattern(pattern *Rule) bool {
	for r := range s.from(pattern) {
		return r.samePattern(pattern)
	}
	return false
}

// prefixesOf yields the prefixed patterns that cover name, longest first. Any
// that remains sorts before the nearest pattern below, and so is a prefix of that too.
func (s *Set) prefixesOf(resource kmsg.ACLResourceType, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name != "" {
			nearest := s.lastPrefixUpTo(resource, name)
			switch {
			case nearest == "":
				return
			case !strings.HasPrefix(name, nearest):
				name = commonPrefix(name, nearest)
			case yield(nearest):
				name = nearest[:len(nearest)-1]
			default:
				return
			}
		}
	}
}

func (s *Set) lastPrefixUpTo(resource kmsg.ACLResourceType, name string) (last string) {
	const afterEveryPrincipal = "\xff" // It is not UTF-8.
	bound := Rule{Resource: resource, Pattern: Prefixed, Name: name, Principal: afterEveryPrincipal}
	s.rules.DescendLessOrEqual(&bound, func(r *Rule) bool {
		if r.Resource == resource && r.Pattern == Prefixed {
			last = r.Name
		}
		return false
	})
	return last
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
