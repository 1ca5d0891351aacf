package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/words"
)

func newACLRemoveCommand() *cobra.Command {
	var r remote
	var choice aclChoice
	var ifExists bool
	cmd := &cobra.Command{
		Use:   "remove",
		Short: "Remove ACLs",
		Long: `Remove the ACLs that are written as the flags say, after showing them. What the
flags leave out may be anything, except that only --deny removes ACLs that deny.`,
		Example: `  broker acl remove --principal shop --producer --topic orders
  broker acl remove --principal billing --yes`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := choice.check(cmd); err != nil {
				return err
			}
			if len(choice.principals)+len(choice.resources()) == 0 {
				return usagef(cmd, "give --principal, --topic, --group, --transactional-id or --cluster")
			}
			doomed, err := r.findACLs(cmd, choice.spells)
			switch {
			case err != nil:
				return err
			case len(doomed) > 0:
				err = r.removeACLs(cmd, doomed)
			case !ifExists:
				err = errors.New("no ACL is written that way; see `broker acl list`, and mind --prefixed and --deny")
			}
			if err != nil {
				return err
			}
			return r.printACLs(cmd, doomed, "Removed "+words.Count(len(doomed), "ACL")+":\n")
		},
	}
	r.register(cmd)
	choice.registerSubjects(cmd, &r)
	choice.registerRights(cmd)
	addYesFlag(cmd)
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "succeed if there is no such ACL")
	return cmd
}

// removeACLs names each rule in full, so that none goes that was not shown.
func (r *remote) removeACLs(cmd *cobra.Command, rules []acl.Rule) error {
	if yes, _ := cmd.Flags().GetBool("yes"); !yes && isTerminal(cmd.InOrStdin()) {
		_ = printACLTable(cmd.ErrOrStderr(), rules)
	}
	if err := confirm(cmd, "Remove "+words.Count(len(rules), "ACL")+"?"); err != nil {
		return err
	}
	request := kmsg.NewPtrDeleteACLsRequest()
	for _, rule := range rules {
		request.Filters = append(request.Filters, kmsg.DeleteACLsRequestFilter{
			ResourceType: rule.Resource, ResourcePatternType: rule.Pattern, ResourceName: &rule.Name,
			Principal: new(string(rule.Principal)), Host: &rule.Host, Operation: rule.Operation, PermissionType: rule.Permission,
		})
	}
	return r.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		var failures []error
		for _, result := range response.Results {
			err := aclError("remove an ACL", result.ErrorCode, result.ErrorMessage)
			if err == nil && len(result.MatchingACLs) > 0 {
				err = aclError("remove an ACL", result.MatchingACLs[0].ErrorCode, result.MatchingACLs[0].ErrorMessage)
			}
			if err != nil {
				failures = append(failures, err)
			}
		}
		return firstFailure(failures, len(rules))
	})
}
