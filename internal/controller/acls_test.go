package controller

import (
	"errors"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth/acl"
	"highwater/internal/metadata"
)

func TestAClustersACLsAreBounded(t *testing.T) {
	on := func(topic string) acl.Rule {
		return acl.Rule{
			Resource: acl.Topic, Pattern: acl.Literal, Name: topic,
			Principal: acl.Everyone, Host: acl.Wildcard, Operation: acl.Read, Permission: acl.Allow,
		}
	}
	rules := make([]acl.Rule, maxACLs-1)
	for i := range rules {
		rules[i] = on(strconv.Itoa(i))
	}
	d := &draft{image: metadata.Empty()}
	d.addVisibly(metadata.Record{ChangeACLs: &metadata.ACLChange{Added: rules}})
	outcomes := d.createACLs([]acl.Rule{on("last"), on("beyond"), on("last"), on("0")})
	if errors.Join(outcomes[0], outcomes[2], outcomes[3]) != nil || !errors.Is(outcomes[1], kerr.PolicyViolation) {
		t.Errorf("got %v, want only the second refused", outcomes)
	}
	if added := d.records[1].ChangeACLs.Added; len(added) != 1 || added[0] != on("last") {
		t.Errorf("added %v, want only the last that fits", added)
	}
}
