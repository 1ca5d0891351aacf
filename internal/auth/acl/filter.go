package acl

import (
	"errors"
	"iter"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Filter picks rules to describe or delete. A nil text and the value ANY pass
// all. The pattern MATCH passes each rule that covers the resource of that name.
type Filter struct {
	Resource   kmsg.ACLResourceType
	Pattern    kmsg.ACLResourcePatternType
	Name       *string
	Principal  *string
	Host       *string
	Operation  kmsg.ACLOperation
	Permission kmsg.ACLPermissionType
}

// twoPhaseCommit is an operation of Kafka's that no rule of ours can have.
const twoPhaseCommit = lastOperation + 1

// IsIncomplete reports whether the filter leaves one of its numbers at UNKNOWN.
func (f Filter) IsIncomplete() bool {
	return f.Resource == 0 || f.Pattern == 0 || f.Operation == 0 || f.Permission == 0
}

// Check returns an error if the filter holds a value that we do not know.
func (f Filter) Check() error {
	switch {
	case f.Resource < kmsg.ACLResourceTypeAny || f.Resource > kmsg.ACLResourceTypeUser:
		return errors.New("the filter's resource type is unknown")
	case f.Pattern < kmsg.ACLResourcePatternTypeAny || f.Pattern > Prefixed:
		return errors.New("the filter's pattern type is unknown")
	case f.Operation < kmsg.ACLOperationAny || f.Operation > twoPhaseCommit:
		return errors.New("the filter's operation is unknown")
	case f.Permission < kmsg.ACLPermissionTypeAny || f.Permission > Allow:
		return errors.New("the filter's permission type is unknown")
	}
	return nil
}

func (f Filter) passes(r *Rule) bool {
	return (f.Resource == kmsg.ACLResourceTypeAny || f.Resource == r.Resource) && f.passesPattern(r) &&
		nilOr(f.Principal, string(r.Principal)) && nilOr(f.Host, r.Host) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == r.Operation) &&
		(f.Permission == kmsg.ACLPermissionTypeAny || f.Permission == r.Permission)
}

func (f Filter) passesPattern(r *Rule) bool {
	if f.Pattern == kmsg.ACLResourcePatternTypeMatch {
		return f.Name == nil || r.covers(*f.Name)
	}
	return (f.Pattern == kmsg.ACLResourcePatternTypeAny || f.Pattern == r.Pattern) && nilOr(f.Name, r.Name)
}

func nilOr(wanted *string, text string) bool { return wanted == nil || *wanted == text }

// Matching yields the rules that pass f, with those of one pattern together. A
// filter that names one pattern costs only that pattern's rules.
func (s *Set) Matching(f Filter) iter.Seq[Rule] {
	var first Rule
	exact := f.Resource != kmsg.ACLResourceTypeAny && (f.Pattern == Literal || f.Pattern == Prefixed) && f.Name != nil
	if exact {
		first = Rule{Resource: f.Resource, Pattern: f.Pattern, Name: *f.Name}
	}
	return func(yield func(Rule) bool) {
		for r := range s.from(&first) {
			if exact && !r.samePattern(&first) || f.passes(r) && !yield(*r) {
				return
			}
		}
	}
}
