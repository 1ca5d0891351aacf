package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/words"
)

func newACLAddCommand() *cobra.Command {
	var r remote
	var choice aclChoice
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Allow or deny operations",
		Long: `Add an ACL for each principal, resource, operation and host given. Without --host
it holds from anywhere. '*' stands for every user, or every name. Adding one that
exists changes nothing.`,
		Example: `  broker acl add --principal shop --producer --topic orders
  broker acl add --principal billing --consumer --topic orders --group billing
  broker acl add --principal team-a --operation all --prefixed --topic a. --group a.
  broker acl add --principal '*' --deny --operation delete --topic '*'`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := choice.check(cmd); err != nil {
				return err
			}
			rules, err := choice.rules()
			if err != nil {
				return usageError(cmd, err)
			}
			return r.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				if err := createACLs(ctx, client, rules); err != nil {
					return err
				}
				return r.printACLs(cmd, rules, "Added "+words.Count(len(rules), "ACL")+":\n")
			})
		},
	}
	r.register(cmd)
	choice.registerSubjects(cmd, &r)
	choice.registerRights(cmd)
	return cmd
}

// rules returns every combination that the flags spell.
func (c *aclChoice) rules() (rules []acl.Rule, err error) {
	switch {
	case len(c.principals) == 0:
		return nil, errors.New("--principal is missing")
	case !c.namesOperations():
		return nil, errors.New("give --operation, --producer or --consumer")
	case (c.producer || c.consumer) && len(c.topics) == 0:
		return nil, errors.New("--producer and --consumer need --topic")
	case c.consumer && len(c.groups) == 0:
		return nil, errors.New("--consumer needs --group; without a group, use --operation read")
	case len(c.resources()) == 0:
		return nil, errors.New("give --topic, --group, --transactional-id or --cluster")
	}
	hosts := distinct(c.hosts)
	if len(hosts) == 0 {
		hosts = []string{acl.Wildcard}
	}
	for _, principal := range c.principalList() {
		for _, rule := range c.resources() {
			operations := c.operationsOn(rule.Resource)
			if len(operations) == 0 {
				return nil, fmt.Errorf("--%s needs --operation here", showACL(rule).Resource)
			}
			for _, operation := range operations {
				for _, host := range hosts {
					rule.Principal, rule.Permission, rule.Operation, rule.Host = principal, c.permission(), operation, host
					if err := checkEffect(rule); err != nil {
						return nil, err
					}
					rules = append(rules, rule)
				}
			}
		}
	}
	return rules, nil
}

// checkEffect refuses an ACL that a cluster would store, but that could never apply.
func checkEffect(rule acl.Rule) error {
	_, notAddress := netip.ParseAddr(rule.Host)
	switch shown := showACL(rule); {
	case rule.Operation != acl.All && !acl.OperationsOn(rule.Resource).Has(rule.Operation):
		return fmt.Errorf("%s is no operation on a %s", shown.Operation, shown.Resource)
	case rule.Host != acl.Wildcard && notAddress != nil && !strings.Contains(rule.Host, "/"):
		return fmt.Errorf("--host takes an IP address or a network, not %q", rule.Host)
	case rule.Pattern == acl.Prefixed && strings.HasSuffix(rule.Name, "*"):
		return fmt.Errorf("a prefix is taken literally, so leave the * out of %q", rule.Name)
	case rule.Resource == acl.Topic && rule.Name != acl.Wildcard && strings.Contains(rule.Name, "*"):
		return fmt.Errorf("no topic is named %q; for a prefix, leave the * out and add --prefixed", rule.Name)
	}
	return rule.Check()
}

func createACLs(ctx context.Context, client *kgo.Client, rules []acl.Rule) error {
	request := kmsg.NewPtrCreateACLsRequest()
	for _, r := range rules {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: r.Resource, ResourcePatternType: r.Pattern, ResourceName: r.Name,
			Principal: string(r.Principal), Host: r.Host, Operation: r.Operation, PermissionType: r.Permission,
		})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	var failures []error
	for _, result := range response.Results {
		if err := aclError("add an ACL", result.ErrorCode, result.ErrorMessage); err != nil {
			failures = append(failures, err)
		}
	}
	return firstFailure(failures, len(rules))
}

// firstFailure also says if others of the changes were made.
func firstFailure(failures []error, changes int) error {
	switch len(failures) {
	case 0:
		return nil
	case changes:
		return failures[0]
	}
	return fmt.Errorf("%w; %d of %d changes were made, so see `broker acl list`", failures[0], changes-len(failures), changes)
}
