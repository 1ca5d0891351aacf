package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/words"
)

type groupDescription struct {
	groupSummary
	Assignor   string            `json:"assignor"`
	Settings   map[string]string `json:"settings"`
	Lag        *int64            `json:"lag"` // Over the committed partitions; unknown if the end of one is.
	Members    []groupMember     `json:"members"`
	Partitions []groupPartition  `json:"partitions"`
}

type groupMember struct {
	ID         string             `json:"id"`
	InstanceID *string            `json:"instance_id"`
	ClientID   string             `json:"client_id"`
	Host       string             `json:"host"`
	Assignment map[string][]int32 `json:"assignment"`
}

type groupPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed *int64 `json:"committed_offset"`
	End       *int64 `json:"end_offset"`
	Lag       *int64 `json:"lag"`
	Member    string `json:"member,omitempty"`
}

func newGroupDescribeCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "describe GROUP",
		Short: "Show a group's members, offsets and lag",
		Example: `  broker group describe billing
  broker group describe billing --json | jq .lag`,
		Args:              needs("GROUP"),
		ValidArgsFunction: r.completeGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			return r.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error {
				group, err := lookUpGroup(ctx, client, args[0])
				if err != nil {
					return err
				}
				settings, err := readSettings(ctx, client, kmsg.ConfigResourceTypeGroupConfig, false, group.Name)
				// A name may be fit for a group, yet not for one with settings.
				if err != nil && !errors.Is(err, kerr.InvalidRequest) {
					return err
				}
				group.Settings = settings[group.Name]
				if err := group.measureLag(ctx, client); err != nil {
					return err
				}
				if r.json {
					return printJSON(cmd.OutOrStdout(), group)
				}
				return group.print(cmd.OutOrStdout())
			})
		},
	}
	r.register(cmd)
	return cmd
}

// lookUpGroup returns a group of either protocol, with its members.
func lookUpGroup(ctx context.Context, client *kgo.Client, name string) (groupDescription, error) {
	admin := kadm.NewClient(client)
	d := groupDescription{Members: []groupMember{}, Partitions: []groupPartition{}}
	modern, err := admin.DescribeConsumerGroups(ctx, name)
	if g := modern[name]; err != nil || !errors.Is(g.Err, kerr.GroupIDNotFound) {
		d.groupSummary, d.Assignor = groupSummary{name, "consumer", g.State, g.Coordinator.NodeID}, g.AssignorName
		for _, m := range g.Members {
			member := groupMember{m.MemberID, m.InstanceID, m.ClientID, m.ClientHost, map[string][]int32{}}
			for _, t := range m.Assignment.Sorted() {
				member.Assignment[t.Topic] = t.Partitions
			}
			d.Members = append(d.Members, member)
		}
		return d, cannot("describe group", name, cmp.Or(err, g.Err), "")
	}

	classic, err := admin.DescribeGroups(ctx, name)
	g := classic[name]
	if errors.Is(g.Err, kerr.GroupIDNotFound) || g.State == "Dead" {
		return d, unknownGroup(name)
	}
	d.groupSummary, d.Assignor = groupSummary{name, "classic", g.State, g.Coordinator.NodeID}, g.Protocol
	for _, m := range g.Members {
		member := groupMember{m.MemberID, m.InstanceID, m.ClientID, m.ClientHost, map[string][]int32{}}
		if assigned, ok := m.Assigned.AsConsumer(); ok {
			for _, t := range assigned.Topics {
				member.Assignment[t.Topic] = t.Partitions
			}
		}
		d.Members = append(d.Members, member)
	}
	return d, cannot("describe group", name, cmp.Or(err, g.Err), g.ErrMessage)
}

// measureLag fills in every partition that is committed or assigned.
func (d *groupDescription) measureLag(ctx context.Context, client *kgo.Client) error {
	committed, err := committedOffsets(ctx, client, d.Name)
	if err != nil {
		return err
	}
	all, owners := maps.Clone(committed), map[kafka.TopicPartition]string{}
	for _, m := range d.Members {
		for topic, numbers := range m.Assignment {
			for _, number := range numbers {
				p := kafka.TopicPartition{Topic: topic, Partition: number}
				all[p], owners[p] = 0, m.ID
			}
		}
	}
	_, ends := glanceAtOffsets(ctx, client, all.partitions())
	total, known := int64(0), true
	for _, p := range all.partitions() {
		row := groupPartition{Topic: p.Topic, Partition: p.Partition, Committed: committed.of(p), End: ends.of(p), Member: owners[p]}
		if row.Committed != nil && row.End != nil {
			row.Lag = new(max(*row.End-*row.Committed, 0))
			total += *row.Lag
		} else if row.Committed != nil {
			known = false
		}
		d.Partitions = append(d.Partitions, row)
	}
	if known {
		d.Lag = &total
	}
	return nil
}

func (d groupDescription) print(out io.Writer) error {
	_, _ = fmt.Fprintf(out, "Group %s (%s, coordinator %d): %s, %s, lag %v\n",
		safe(d.Name), d.Type, d.Coordinator, safe(d.State), words.Count(len(d.Members), "member"), valueOr(d.Lag, "unknown"))
	printSettings(out, d.Settings)
	if len(d.Members) > 0 {
		_, _ = fmt.Fprintln(out)
		t := newTable(out, "MEMBER", "INSTANCE", "CLIENT ID", "HOST", "PARTITIONS")
		for _, m := range d.Members {
			var owned int
			for _, numbers := range m.Assignment {
				owned += len(numbers)
			}
			t.row(m.ID, textOf(m.InstanceID), m.ClientID, m.Host, owned)
		}
		if err := t.flush(); err != nil {
			return err
		}
	}
	_, _ = fmt.Fprintln(out)
	t := newTable(out, "TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "MEMBER")
	for _, p := range d.Partitions {
		t.row(p.Topic, p.Partition, valueOr(p.Committed, ""), valueOr(p.End, "unknown"), valueOr(p.Lag, ""), p.Member)
	}
	return t.flush()
}
