package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/auth/acl"
)

func newACLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acl",
		Short: "List, add and remove ACLs",
		Example: `  broker acl add --principal billing --consumer --topic orders --group billing
  broker acl list --topic orders`,
	}
	cmd.AddCommand(newACLListCommand(), newACLAddCommand(), newACLRemoveCommand())
	return cmd
}

func newACLListCommand() *cobra.Command {
	var r remote
	var choice aclChoice
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print the ACLs",
		Long: `Print every ACL, or those that bear on the principals and resources given. That
includes ACLs for User:*, for every name, and for a prefix of the name.`,
		Example: `  broker acl list --command-config admin.properties
  broker acl list --principal billing --topic orders --json`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := choice.check(cmd); err != nil {
				return err
			}
			rules, err := r.findACLs(cmd, choice.appliesTo)
			if err != nil {
				return err
			}
			return r.printACLs(cmd, rules, "")
		},
	}
	r.register(cmd)
	choice.registerSubjects(cmd, &r)
	return cmd
}

// findACLs returns those that are wanted, by principal and then resource.
func (r *remote) findACLs(cmd *cobra.Command, wanted func(acl.Rule) bool) (rules []acl.Rule, err error) {
	err = r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		request := &kmsg.DescribeACLsRequest{
			ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
			Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
		}
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, on := range response.Resources {
			for _, a := range on.ACLs {
				rules = append(rules, acl.Rule{
					Resource: on.ResourceType, Pattern: on.ResourcePatternType, Name: on.ResourceName,
					Principal: auth.Principal(a.Principal), Host: a.Host, Operation: a.Operation, Permission: a.PermissionType,
				})
			}
		}
		return aclError("list ACLs", response.ErrorCode, response.ErrorMessage)
	})
	rules = slices.DeleteFunc(rules, func(rule acl.Rule) bool { return !wanted(rule) })
	slices.SortFunc(rules, func(a, b acl.Rule) int {
		return cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Permission, b.Permission), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Host, b.Host))
	})
	return rules, err
}

func aclError(action string, code int16, message *string) error {
	switch err := kerr.TypedErrorForCode(code); {
	case err == nil:
		return nil
	case errors.Is(err, kerr.SecurityDisabled):
		return errors.New("the cluster has no ACLs, because authorizer.class.name is not set")
	default:
		return fmt.Errorf("cannot %s: %s (%w)", action, strings.TrimSuffix(cmp.Or(textOf(message), err.Description), "."), bareCode{err})
	}
}

// shownACL is an ACL in the words of the flags.
type shownACL struct {
	Principal  string `json:"principal"`
	Permission string `json:"permission"`
	Operation  string `json:"operation"`
	Resource   string `json:"resource"`
	Name       string `json:"name"`
	Pattern    string `json:"pattern"`
	Host       string `json:"host"`
}

func showACL(r acl.Rule) shownACL {
	word := func(s fmt.Stringer) string { return strings.ReplaceAll(strings.ToLower(s.String()), "_", "-") }
	return shownACL{string(r.Principal), word(r.Permission), word(r.Operation), word(r.Resource), r.Name, word(r.Pattern), r.Host}
}

// printACLs prints rules as JSON, or as a table under a heading.
func (r *remote) printACLs(cmd *cobra.Command, rules []acl.Rule, heading string) error {
	if !r.json {
		_, _ = io.WriteString(cmd.OutOrStdout(), heading)
		return printACLTable(cmd.OutOrStdout(), rules)
	}
	shown := []shownACL{}
	for _, rule := range rules {
		shown = append(shown, showACL(rule))
	}
	return printJSON(cmd.OutOrStdout(), shown)
}

func printACLTable(out io.Writer, rules []acl.Rule) error {
	t := newTable(out, "PRINCIPAL", "PERMISSION", "OPERATION", "RESOURCE", "NAME", "PATTERN", "HOST")
	for _, rule := range rules {
		s := showACL(rule)
		t.row(s.Principal, s.Permission, s.Operation, s.Resource, s.Name, s.Pattern, s.Host)
	}
	return t.flush()
}
