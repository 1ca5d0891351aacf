package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// completionTimeout bounds how long the Tab key may take.
const completionTimeout = 2 * time.Second

// plainName matches names that a shell takes literally. Anyone can name a
// group, and completion scripts expand what they are offered.
var plainName = regexp.MustCompile(`^[\w.][\w.:@/+-]*$`)

// completeTopic completes a first argument.
func (r *remote) completeTopic(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return r.completeTopics(cmd, args, prefix)
}

func (r *remote) completeTopics(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return r.complete(cmd, prefix, func(ctx context.Context, client *kgo.Client) (names []string) {
		topics, _ := lookUpTopics(ctx, client)
		for _, t := range topics {
			if !t.IsInternal || prefix != "" {
				names = append(names, t.name)
			}
		}
		return names
	})
}

// completeGroup completes a first argument.
func (r *remote) completeGroup(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return r.completeGroups(cmd, args, prefix)
}

func (r *remote) completeGroups(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return r.complete(cmd, prefix, func(ctx context.Context, client *kgo.Client) []string {
		groups, _ := kadm.NewClient(client).ListGroups(ctx)
		return groups.Groups()
	})
}

// complete offers what list finds in time. A failure has nowhere to be shown.
func (r *remote) complete(cmd *cobra.Command, prefix string, list func(context.Context, *kgo.Client) []string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	_ = r.ask(ctx, func(ctx context.Context, client *kgo.Client) error {
		names = list(ctx, client)
		return nil
	})
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || !plainName.MatchString(name)
	}), cobra.ShellCompDirectiveNoFileComp
}

func completeWords(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (r *remote) completeUsers(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return r.complete(cmd, prefix, func(ctx context.Context, client *kgo.Client) (names []string) {
		all, _ := lookUpUsers(ctx, client)
		for _, u := range all {
			names = append(names, u.Name)
		}
		return names
	})
}
