package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
)

// Rule is a row of the table, for the tests that need a whole node around it.
type Rule struct {
	Key                    kmsg.Key
	Min, Max               int16
	OnBroker, OnController bool // the listeners of a combined node that serve it

	AnyOf []Permission // on the cluster
	AllOf []Permission
}

// Permission is an operation on a kind of resource.
type Permission struct {
	Operation kmsg.ACLOperation
	Resource  kmsg.ACLResourceType
}

// Rules returns the whole table.
func Rules() (rules []Rule) {
	for _, w := range New(Services{}).table() {
		rule := Rule{Key: w.key, Min: w.min, Max: w.max, OnBroker: w.on&clients != 0, OnController: w.on != clients}
		for _, op := range w.needs.cluster {
			rule.AnyOf = append(rule.AnyOf, Permission{op, acl.Cluster})
		}
		for _, p := range w.needs.each {
			rule.AllOf = append(rule.AllOf, Permission{p.operation, p.resource})
		}
		rules = append(rules, rule)
	}
	return rules
}
