package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
)

// The operations that a role needs on each type of resource, as Kafka's tool grants them.
var (
	producerNeeds = map[kmsg.ACLResourceType][]kmsg.ACLOperation{
		acl.Topic:           {acl.Write, acl.Describe, acl.Create},
		acl.TransactionalID: {acl.Write, acl.Describe},
	}
	consumerNeeds = map[kmsg.ACLResourceType][]kmsg.ACLOperation{
		acl.Topic: {acl.Read, acl.Describe},
		acl.Group: {acl.Read},
	}
)

var operationNames = []string{
	"read", "write", "create", "delete", "alter", "describe", "describe-configs", "alter-configs", "cluster-action", "idempotent-write", "all",
}

// aclChoice holds the flags that spell ACLs, or choose among them.
type aclChoice struct {
	principals, hosts      []string
	topics, groups, txnIDs []string
	cluster                bool

	prefixed, deny     bool
	operations         []string
	producer, consumer bool
}

// registerSubjects adds the flags that say who and what.
func (c *aclChoice) registerSubjects(cmd *cobra.Command, r *remote) {
	flags := cmd.Flags()
	flags.StringArrayVar(&c.principals, "principal", nil, "a `PRINCIPAL` such as User:billing, or just billing; may be repeated")
	flags.StringArrayVar(&c.topics, "topic", nil, "a topic's `NAME`; may be repeated")
	flags.StringArrayVar(&c.groups, "group", nil, "a group's `NAME`; may be repeated")
	flags.StringArrayVar(&c.txnIDs, "transactional-id", nil, "a transactional `ID`; may be repeated")
	flags.BoolVar(&c.cluster, "cluster", false, "the cluster itself")
	_ = cmd.RegisterFlagCompletionFunc("principal", r.completeUsers)
	_ = cmd.RegisterFlagCompletionFunc("topic", r.completeTopics)
	_ = cmd.RegisterFlagCompletionFunc("group", r.completeGroups)
}

// registerRights adds those that say which operations, and from where.
func (c *aclChoice) registerRights(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&c.operations, "operation", nil, "`OPERATIONS`, with commas between: "+strings.Join(operationNames, ", "))
	flags.BoolVar(&c.producer, "producer", false, "write, describe and create on the topics; write and describe on the transactional ids")
	flags.BoolVar(&c.consumer, "consumer", false, "read and describe on the topics; read on the groups")
	flags.BoolVar(&c.prefixed, "prefixed", false, "the names of topics, groups and transactional ids are prefixes")
	flags.BoolVar(&c.deny, "deny", false, "ACLs that deny, rather than allow")
	flags.StringArrayVar(&c.hosts, "host", nil, "a client's IP `ADDRESS`, or a network such as 10.1.0.0/16; may be repeated")
	completeWords(cmd, "operation", operationNames...)
}

// resources returns rules that have only their resource.
func (c *aclChoice) resources() (rules []acl.Rule) {
	pattern := acl.Literal
	if c.prefixed {
		pattern = acl.Prefixed
	}
	add := func(resource kmsg.ACLResourceType, names []string) {
		for _, name := range distinct(names) {
			rules = append(rules, acl.Rule{Resource: resource, Pattern: pattern, Name: name})
		}
	}
	add(acl.Topic, c.topics)
	add(acl.Group, c.groups)
	add(acl.TransactionalID, c.txnIDs)
	if c.cluster {
		rules = append(rules, acl.Rule{Resource: acl.Cluster, Pattern: acl.Literal, Name: acl.ClusterName})
	}
	return rules
}

func (c *aclChoice) principalList() (principals []auth.Principal) {
	for _, name := range c.principals {
		principal := auth.Principal(name)
		if !strings.Contains(name, ":") {
			principal = auth.User(name)
		}
		principals = append(principals, principal)
	}
	return slices.Compact(slices.Sorted(slices.Values(principals)))
}

func (c *aclChoice) permission() kmsg.ACLPermissionType {
	if c.deny {
		return acl.Deny
	}
	return acl.Allow
}

func (c *aclChoice) namesOperations() bool { return c.producer || c.consumer || len(c.operations) > 0 }

func (c *aclChoice) operationsOn(resource kmsg.ACLResourceType) (operations []kmsg.ACLOperation) {
	for _, name := range c.operations {
		operation, _ := kmsg.ParseACLOperation(name) // check has seen it.
		operations = append(operations, operation)
	}
	if c.producer {
		operations = append(operations, producerNeeds[resource]...)
	}
	if c.consumer {
		operations = append(operations, consumerNeeds[resource]...)
	}
	return slices.Compact(slices.Sorted(slices.Values(operations)))
}

// check refuses what is wrong whichever command it is for.
func (c *aclChoice) check(cmd *cobra.Command) error {
	for _, name := range c.operations {
		if operation, err := kmsg.ParseACLOperation(name); err != nil || operation < acl.All {
			return usagef(cmd, "%q is no operation; choose from %s", name, strings.Join(operationNames, ", "))
		}
	}
	if slices.Contains(slices.Concat(c.principals, c.hosts, c.topics, c.groups, c.txnIDs), "") {
		return usagef(cmd, "a name is empty")
	}
	return nil
}

// appliesTo reports whether a rule bears on the principals and resources chosen,
// also by a wildcard or a prefix.
func (c *aclChoice) appliesTo(rule acl.Rule) bool {
	return noneOrAny(c.principalList(), func(p auth.Principal) bool { return rule.Principal == p || rule.Principal == acl.Everyone }) &&
		noneOrAny(c.resources(), func(r acl.Rule) bool {
			if rule.Pattern == acl.Prefixed {
				return rule.Resource == r.Resource && strings.HasPrefix(r.Name, rule.Name)
			}
			return rule.Resource == r.Resource && (rule.Name == r.Name || rule.Name == acl.Wildcard)
		})
}

// spells reports whether a rule is written just as the flags have it, in all that they name.
func (c *aclChoice) spells(rule acl.Rule) bool {
	return rule.Permission == c.permission() && (!c.prefixed || rule.Pattern == acl.Prefixed || rule.Resource == acl.Cluster && c.cluster) &&
		(!c.namesOperations() || slices.Contains(c.operationsOn(rule.Resource), rule.Operation)) &&
		noneOrAny(c.principalList(), func(p auth.Principal) bool { return rule.Principal == p }) &&
		noneOrAny(c.hosts, func(host string) bool { return rule.Host == host }) &&
		noneOrAny(c.resources(), func(r acl.Rule) bool {
			return rule.Resource == r.Resource && rule.Pattern == r.Pattern && rule.Name == r.Name
		})
}

func noneOrAny[T any](chosen []T, matches func(T) bool) bool {
	return len(chosen) == 0 || slices.ContainsFunc(chosen, matches)
}
