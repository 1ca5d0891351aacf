package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/peer"
)

func newUpgradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Follow and finalize an upgrade",
		Long: `A cluster stores and sends only what belongs to its format level, whichever
release its nodes run. So the previous release can return until you finalize.`,
		Example: `  broker upgrade status
  broker upgrade finalize`,
	}
	cmd.AddCommand(newUpgradeStatusCommand(), newUpgradeFinalizeCommand())
	return cmd
}

func newUpgradeStatusCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the cluster's format level, and the levels that its nodes know",
		Example: "  broker upgrade status --json",
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := r.askLevel(cmd.Context(), format.KeyDescribe, nil)
			switch {
			case err != nil:
				return err
			case r.json:
				return printJSON(cmd.OutOrStdout(), struct {
					format.Status
					Goal     format.Level `json:"goal"`
					WaitsFor []int32      `json:"waits_for"`
				}{status, status.Goal(), append([]int32{}, status.WaitsFor()...)})
			}
			return printUpgrade(cmd.OutOrStdout(), status)
		},
	}
	r.register(cmd)
	return cmd
}

func printUpgrade(out io.Writer, s format.Status) error {
	next := "No node knows a higher one."
	if waiting := s.WaitsFor(); len(waiting) > 0 {
		who := "node %s is"
		if len(waiting) > 1 {
			who = "nodes %s are"
		}
		next = fmt.Sprintf("Level %d waits until "+who+" running a release that knows it.", s.Goal(), ranges(waiting, true))
	} else if s.Goal() > s.Level {
		next = fmt.Sprintf("Every node knows level %d: `broker upgrade finalize` goes there.", s.Goal())
	}
	_, _ = fmt.Fprintf(out, "The cluster is at format level %d. %s\n\n", s.Level, next)
	t := newTable(out, "NODE", "ROLES", "STATE", "KNOWS LEVEL")
	for _, n := range s.Nodes {
		state, knows := "silent", fmt.Sprint(n.Knows)
		if n.Running {
			state = "running"
		} else if n.Knows == 0 {
			state, knows = "left the quorum", ""
		}
		t.row(n.ID, roles(n.Broker, n.Controller), state, knows)
	}
	return t.flush()
}

func newUpgradeFinalizeCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "finalize",
		Short: "Raise the cluster's format level, for good",
		Long: `Raise the cluster to the highest format level that any of its nodes knows. That is
refused unless every node is running and knows it. Afterwards no release that
lacks the level starts on the cluster's data, or joins it.`,
		Example: "  broker upgrade finalize --yes",
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := r.askLevel(cmd.Context(), format.KeyDescribe, nil)
			if err != nil {
				return err
			}
			from, to := status.Level, status.Goal()
			outcome := fmt.Sprintf("The cluster is at format level %d already, and no node knows a higher one.", to)
			if to > from {
				if err := r.finalize(cmd, from, to); err != nil {
					return err
				}
				outcome = fmt.Sprintf("Raised the format level from %d to %d.", from, to)
			}
			if r.json {
				return printJSON(cmd.OutOrStdout(), map[string]format.Level{"previous_level": from, "level": to})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), outcome)
			return err
		},
	}
	r.register(cmd)
	addYesFlag(cmd)
	return cmd
}

func (r *remote) finalize(cmd *cobra.Command, from, to format.Level) error {
	if err := confirm(cmd, fmt.Sprintf("Raise the format level from %d to %d? No earlier release will start again.", from, to)); err != nil {
		return err
	}
	_, err := r.askLevel(cmd.Context(), format.KeyRaise, format.Raise{Level: to})
	switch {
	case err == nil || errors.Is(err, kerr.ClusterAuthorizationFailed):
		return err
	case errors.Is(err, kerr.InvalidUpdateVersion):
		return fmt.Errorf("%w; nothing was changed", err)
	}
	return fmt.Errorf("%w; `broker upgrade status` shows whether the level was raised", err)
}

// askLevel calls one of format's APIs, which a Kafka client cannot send.
func (r *remote) askLevel(ctx context.Context, key int16, question any) (format.Status, error) {
	request := &peer.Private{APIKey: key}
	if question != nil {
		request.Body, _ = json.Marshal(question) // It is a plain struct.
	}
	bounded, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	seed, err := r.firstToAnswer(bounded)
	if err != nil {
		return format.Status{}, err
	}
	dial, err := r.security.peerDialer(r.dial)
	if err != nil {
		return format.Status{}, err
	}
	client := peer.NewClient(dial, "highwater-cli")
	defer client.Close()
	var reply format.Reply
	response, err := client.Do(bounded, peer.Endpoint{Address: seed}, request)
	if err == nil {
		err = json.Unmarshal(response.(*peer.Private).Body, &reply)
	}
	switch {
	case err == nil && reply.ErrorCode == 0:
		return reply.Status, nil
	case err == nil:
		return format.Status{}, kafka.Errorf(kerr.TypedErrorForCode(reply.ErrorCode), "%s", reply.ErrorMessage)
	case ctx.Err() != nil:
		return format.Status{}, errInterrupted
	case bounded.Err() != nil:
		return format.Status{}, r.timedOut()
	}
	return format.Status{}, fmt.Errorf("%s has stopped, or is not a Highwater broker (%w)", seed, err)
}
