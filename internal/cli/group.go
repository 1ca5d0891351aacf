package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func newGroupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "group",
		Short: "Show consumer groups and their lag, and set their offsets",
		Example: `  broker group describe billing
  broker group reset billing --to earliest --dry-run`,
	}
	cmd.AddCommand(newGroupListCommand(), newGroupDescribeCommand(), newGroupCreateCommand(), newGroupResetCommand(), newGroupAlterCommand(), newGroupDeleteCommand())
	return cmd
}

var (
	errNoGroup    = errors.New("there is no group")
	errGroupInUse = errors.New("has members")
)

func unknownGroup(name string) error {
	return fmt.Errorf("%w %q; see `broker group list`", errNoGroup, name)
}

func groupInUse(name string) error {
	return fmt.Errorf("group %q %w; stop the consumers that `broker group describe` shows, then try again", name, errGroupInUse)
}

// checkGroupIdle returns nil if the group exists and has no members.
func checkGroupIdle(ctx context.Context, client *kgo.Client, name string) error {
	group, err := lookUpGroup(ctx, client, name)
	if len(group.Members) > 0 {
		return groupInUse(name)
	}
	return err
}

type groupSummary struct {
	Name        string `json:"name"`
	Type        string `json:"type"` // classic, or consumer for KIP-848
	State       string `json:"state"`
	Coordinator int32  `json:"coordinator"`
}

func newGroupListCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the groups, with their types and states",
		Example: `  broker group list
  broker group list --json`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				ctx, cancel := context.WithTimeout(ctx, 2*nodeTimeout)
				defer cancel()
				listed, incomplete := kadm.NewClient(client).ListGroups(ctx)
				if incomplete != nil {
					incomplete = fmt.Errorf("groups may be missing, for not every broker answered (%w); see `broker status`", incomplete)
				}
				groups := []groupSummary{}
				for _, g := range listed.Sorted() {
					groups = append(groups, groupSummary{g.Group, g.GroupType, g.State, g.Coordinator})
				}
				if r.json {
					return errors.Join(printJSON(cmd.OutOrStdout(), groups), incomplete)
				}
				t := newTable(cmd.OutOrStdout(), "GROUP", "TYPE", "STATE", "COORDINATOR")
				for _, g := range groups {
					t.row(g.Name, g.Type, g.State, g.Coordinator)
				}
				return errors.Join(t.flush(), incomplete)
			})
		},
	}
	r.register(cmd)
	return cmd
}

func newGroupAlterCommand() *cobra.Command {
	var r remote
	var settings settingChanges
	cmd := &cobra.Command{
		Use:   "alter GROUP",
		Short: "Change a group's settings",
		Long:  "Change a group's settings. They apply to groups of the consumer protocol (KIP-848), and may be set before the group exists.",
		Example: `  broker group alter billing --config consumer.session.timeout.ms=50000
  broker group alter billing --delete-config consumer.session.timeout.ms`,
		Args:              needs("GROUP"),
		ValidArgsFunction: r.completeGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := settings.parse(cmd); err != nil {
				return err
			}
			if len(settings.values) == 0 {
				return usagef(cmd, "say what to change, with --config or --delete-config; `broker group reset` moves offsets")
			}
			return r.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				sentence := "Altered group %s."
				if _, err := lookUpGroup(ctx, client, args[0]); errors.Is(err, errNoGroup) {
					sentence = "Altered the settings for group %s, which does not exist yet."
				}
				if err := settings.apply(ctx, client, kmsg.ConfigResourceTypeGroupConfig, args[0]); err != nil {
					return err
				}
				return r.report(cmd, args[0], true, sentence)
			})
		},
	}
	r.register(cmd)
	settings.register(cmd)
	return cmd
}

func newGroupDeleteCommand() *cobra.Command {
	d := &deletion{
		kind: "group", loses: "committed offsets", missing: errNoGroup, check: checkGroupIdle,
		remove: func(ctx context.Context, client *kgo.Client, name string) error {
			deleted, err := kadm.NewClient(client).DeleteGroup(ctx, name)
			switch {
			case errors.Is(err, kerr.GroupIDNotFound):
				return unknownGroup(name)
			case errors.Is(err, kerr.NonEmptyGroup):
				return groupInUse(name)
			}
			return cannot("delete group", name, err, deleted.ErrMessage)
		},
	}
	return d.attach(&cobra.Command{
		Use:   "delete GROUP...",
		Short: "Delete groups that have no members, with their offsets",
		Example: `  broker group delete billing
  broker group delete billing audit --if-exists --yes`,
		ValidArgsFunction: d.completeGroups,
	})
}
