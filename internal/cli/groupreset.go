package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
	"highwater/internal/words"
)

// groupReset sets the offsets of a group that exists, or of a new one.
type groupReset struct {
	remote
	creates, ifNotExists, dryRun bool
	topics                       []string
	to                           position
	shift                        int64
}

// resetPlan is what a reset prints.
type resetPlan struct {
	outcome
	Partitions []resetStep `json:"partitions"`
}

type resetStep struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Old       *int64 `json:"old_offset"`
	New       int64  `json:"new_offset"`
	Lag       int64  `json:"lag"`
}

func newGroupResetCommand() *cobra.Command {
	var g groupReset
	cmd := g.attach(&cobra.Command{
		Use:   "reset GROUP",
		Short: "Move the offsets of a group that has no members",
		Long:  "Move the offsets of a group that has no members: all of them, or those of --topic.\n\n" + positionHelp,
		Example: `  broker group reset billing --to earliest --dry-run
  broker group reset billing --topic orders --to 2026-01-31T08:00:00Z
  broker group reset billing --topic orders:0,3 --shift-by -100 --yes`,
		ValidArgsFunction: g.completeGroup,
	})
	cmd.Flags().Int64Var(&g.shift, "shift-by", 0, "move each offset by `N`, backwards if it is negative")
	addYesFlag(cmd)
	return cmd
}

func newGroupCreateCommand() *cobra.Command {
	g := groupReset{creates: true, to: earliestPosition}
	cmd := g.attach(&cobra.Command{
		Use:   "create GROUP --topic TOPIC",
		Short: "Create a group, by setting where its consumers will start",
		Long:  "Create a group, by setting where its consumers will start.\n\n" + positionHelp,
		Example: `  broker group create audit --topic orders
  broker group create audit --topic orders --topic prices --to latest --if-not-exists`,
	})
	cmd.Flags().BoolVar(&g.ifNotExists, "if-not-exists", false, "succeed, and change nothing, if the group exists")
	return cmd
}

func (g *groupReset) attach(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = needs("GROUP"), g.run
	g.register(cmd)
	cmd.Flags().StringArrayVar(&g.topics, "topic", nil, "a `TOPIC`, or some of its partitions as in orders:0,3; may be repeated")
	cmd.Flags().Var(&g.to, "to", "the new `POSITION`")
	cmd.Flags().BoolVar(&g.dryRun, "dry-run", false, "print the new offsets, and change nothing")
	_ = cmd.RegisterFlagCompletionFunc("topic", g.completeTopics)
	completeWords(cmd, "to", "earliest", "latest")
	return cmd
}

func (g *groupReset) run(cmd *cobra.Command, args []string) error {
	chosen, err := parseTopicChoices(g.topics)
	switch {
	case err != nil:
		return usageError(cmd, err)
	case g.creates && len(chosen) == 0:
		return usagef(cmd, "name what the group will read, with --topic")
	case !g.creates && cmd.Flags().Changed("to") == cmd.Flags().Changed("shift-by"):
		return usagef(cmd, "give either --to or --shift-by")
	}
	plan := resetPlan{outcome: outcome{Name: args[0]}}
	err = g.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) (err error) {
		if err = g.checkGroup(ctx, client, plan.Name); err == nil {
			plan.Partitions, err = g.plan(ctx, client, plan.Name, chosen)
		}
		return err
	})
	if errors.Is(err, errGroupExists) && g.ifNotExists {
		return g.report(cmd, plan.Name, false, "Group %s exists already.")
	} else if err != nil {
		return err
	}
	if !g.json {
		if err := plan.print(cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	sentence := "This is a dry run: group %s is as it was."
	if !g.dryRun {
		if err := g.carryOut(cmd, plan); err != nil {
			return err
		}
		plan.Changed, sentence = true, "Set the offsets of group %s."
	}
	if g.json {
		return printJSON(cmd.OutOrStdout(), plan)
	}
	return g.report(cmd, plan.Name, plan.Changed, sentence)
}

var errGroupExists = errors.New("exists already")

func (g *groupReset) checkGroup(ctx context.Context, client *kgo.Client, name string) error {
	err := checkGroupIdle(ctx, client, name)
	switch {
	case g.creates && (err == nil || errors.Is(err, errGroupInUse)):
		return fmt.Errorf("group %q %w; move its offsets with `broker group reset`, or add --if-not-exists", name, errGroupExists)
	case g.creates && errors.Is(err, errNoGroup), g.dryRun && errors.Is(err, errGroupInUse):
		return nil
	}
	return err
}

func (g *groupReset) plan(ctx context.Context, client *kgo.Client, group string, chosen []topicChoice) (steps []resetStep, err error) {
	old, err := committedOffsets(ctx, client, group)
	if err != nil {
		return nil, err
	}
	partitions := old.partitions()
	if len(chosen) > 0 {
		if partitions, err = findPartitions(ctx, client, chosen); err != nil {
			return nil, err
		}
	}
	if len(partitions) == 0 {
		return nil, fmt.Errorf("group %q has no offsets; name a topic with --topic", group)
	}
	span, err := measureSpan(ctx, client, partitions, false)
	if err != nil {
		return nil, err
	}
	targets := old
	if g.to.text != "" {
		if targets, err = g.to.resolve(ctx, client, span); err != nil {
			return nil, err
		}
	}
	for _, p := range span.ends.partitions() {
		if targets.of(p) == nil {
			return nil, fmt.Errorf("group %q has no offset to shift in partition %d of %q; use --to, or leave that partition out", group, p.Partition, p.Topic)
		}
		offset := span.nearest(p, targets[p], g.shift)
		steps = append(steps, resetStep{p.Topic, p.Partition, old.of(p), offset, span.ends[p] - offset})
	}
	return steps, nil
}

// carryOut commits exactly the offsets that were shown.
func (g *groupReset) carryOut(cmd *cobra.Command, plan resetPlan) error {
	if !g.creates {
		if err := confirm(cmd, fmt.Sprintf("Move %s of group %s?", words.Count(len(plan.Partitions), "offset"), plan.Name)); err != nil {
			return err
		}
	}
	targets := offsets{}
	for _, step := range plan.Partitions {
		targets[kafka.TopicPartition{Topic: step.Topic, Partition: step.Partition}] = step.New
	}
	return g.change(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
		return commitOffsets(ctx, client, plan.Name, targets)
	})
}

func (p resetPlan) print(out io.Writer) error {
	t := newTable(out, "TOPIC", "PARTITION", "OLD", "NEW", "LAG")
	for _, step := range p.Partitions {
		t.row(step.Topic, step.Partition, valueOr(step.Old, ""), step.New, step.Lag)
	}
	return t.flush()
}
