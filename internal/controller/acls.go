package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

const (
	// maxACLs bounds a cluster's rules.
	maxACLs = 100_000
	// maxACLBytes bounds one rule's name, principal and host together.
	maxACLBytes = 4096
	// maxACLsPerRequest bounds the rules that one request creates or deletes, and its filters.
	maxACLsPerRequest = 10_000
)

var errTooManyACLs = kafka.Errorf(kerr.PolicyViolation, "one request may create or delete at most %d ACLs", maxACLsPerRequest)

// CreateACLs adds each rule that is valid, in one entry, and returns an outcome
// for each. When it reports success, every live broker enforces the rule.
func (c *Controller) CreateACLs(ctx context.Context, rules []acl.Rule) []error {
	if len(rules) > maxACLsPerRequest {
		return slices.Repeat([]error{errTooManyACLs}, len(rules))
	}
	ctx, cancel := context.WithTimeout(ctx, defaultRequestTimeout)
	defer cancel()
	return c.commitBatch(ctx, len(rules), false, func(d *draft) []error { return d.createACLs(rules) })
}

func (d *draft) createACLs(rules []acl.Rule) []error {
	outcomes := make([]error, len(rules))
	existing, seen := d.image.ACLs(), make(map[acl.Rule]bool)
	var added []acl.Rule
	for i, r := range rules {
		switch err := r.Check(); {
		case err != nil:
			outcomes[i] = kafka.Errorf(kerr.InvalidRequest, "%w", err)
		case len(r.Name)+len(r.Principal)+len(r.Host) > maxACLBytes:
			outcomes[i] = kafka.Errorf(kerr.InvalidRequest, "an ACL's name, principal and host may have at most %d bytes together", maxACLBytes)
		case seen[r] || existing.Has(r):
		case existing.Len()+len(added) >= maxACLs:
			outcomes[i] = kafka.Errorf(kerr.PolicyViolation, "a cluster may have at most %d ACLs", maxACLs)
		default:
			seen[r], added = true, append(added, r)
		}
	}
	if len(added) > 0 {
		d.add(metadata.Record{ChangeACLs: &metadata.ACLChange{Added: added}})
	}
	return outcomes
}

// DeleteACLs removes the rules that pass any valid filter, in one entry. It
// returns for each filter what it matched, and an outcome.
func (c *Controller) DeleteACLs(ctx context.Context, filters []acl.Filter) (matched [][]acl.Rule, outcomes []error) {
	matched = make([][]acl.Rule, len(filters))
	if len(filters) > maxACLsPerRequest {
		return matched, slices.Repeat([]error{errTooManyACLs}, len(filters))
	}
	ctx, cancel := context.WithTimeout(ctx, defaultRequestTimeout)
	defer cancel()
	return matched, c.commitBatch(ctx, len(filters), false, func(d *draft) []error { return d.deleteACLs(filters, matched) })
}

func (d *draft) deleteACLs(filters []acl.Filter, matched [][]acl.Rule) []error {
	outcomes := make([]error, len(filters))
	var removed []acl.Rule
	for i, f := range filters {
		matched[i] = nil // The decision may be made more than once.
		if err := f.Check(); err != nil {
			outcomes[i] = kafka.Errorf(kerr.InvalidRequest, "%w", err)
			continue
		}
		matched[i] = slices.Collect(d.image.ACLs().Matching(f))
		if removed = append(removed, matched[i]...); len(removed) > maxACLsPerRequest {
			clear(matched)
			return slices.Repeat([]error{errTooManyACLs}, len(filters))
		}
	}
	if len(removed) > 0 {
		d.add(metadata.Record{ChangeACLs: &metadata.ACLChange{Removed: removed}})
	}
	return outcomes
}
