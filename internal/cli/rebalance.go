package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"highwater/internal/rebalance"
)

const executeHelp = `

It prints the plan and changes nothing, unless --execute is given. After Ctrl-C
the moves that have started go on; run the same command again to continue, and
to remove the throttle.`

func newRebalanceCommand() *cobra.Command {
	var m moveFlags
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Even out replicas, leaders and bytes across brokers and racks",
		Long:  "Even out replicas, leaders and bytes across brokers and racks, with few moves." + executeHelp,
		Example: `  broker rebalance
  broker rebalance --replication-factor 3 --throttle 20MiB --execute`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := atLeastOne(cmd, "replication-factor", int64(m.Factor)); err != nil {
				return err
			}
			return m.run(cmd)
		},
	}
	m.register(cmd)
	cmd.Flags().IntVar(&m.Factor, "replication-factor", 0, "raise partitions with fewer replicas to `N`, internal topics included")
	cmd.Flags().StringArrayVar(&m.Topics, "topic", nil, "even out only the topic with this `NAME`; may be repeated (default all)")
	return cmd
}

func newDrainCommand() *cobra.Command {
	var m moveFlags
	cmd := &cobra.Command{
		Use:   "drain ID",
		Short: "Move every replica off a broker",
		Long:  "Move every replica off the broker whose node.id is ID, whether it is up or down." + executeHelp,
		Example: `  broker drain 3
  broker drain 3 --execute`,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.ParseUint(strings.Join(args, " "), 10, 31)
			if err != nil {
				return usagef(cmd, "name one broker by its node.id, as in `broker drain 3`")
			}
			m.Drain = new(int32(id))
			return m.run(cmd)
		},
	}
	m.register(cmd)
	return cmd
}

// moveFlags is what the commands that move replicas share.
type moveFlags struct {
	rebalance.Options
	remote
	throttle string
}

func (m *moveFlags) register(cmd *cobra.Command) {
	m.remote.register(cmd)
	cmd.Flags().BoolVar(&m.Execute, "execute", false, "carry the plan out")
	cmd.Flags().StringVar(&m.throttle, "throttle", "50MiB", "the `BYTES` a second that each broker may send, and fetch, for the moves; 0 for no limit")
}

func (m *moveFlags) run(cmd *cobra.Command) (err error) {
	if m.Throttle, err = parseThrottle(m.throttle); err != nil {
		return usageError(cmd, err)
	}
	// Moves may take hours, so --timeout bounds only the wait for the plan.
	ctx, giveUp := context.WithCancelCause(cmd.Context())
	defer giveUp(nil)
	client, err := m.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	planning := time.AfterFunc(m.timeout, func() { giveUp(errTimedOut) })
	defer planning.Stop()
	var result struct {
		rebalance.Summary
		Executed bool `json:"executed"`
	}
	m.Planned = func(plan rebalance.Summary) {
		planning.Stop()
		result.Summary = plan
	}
	if m.Out = cmd.OutOrStdout(); m.json {
		m.Out = cmd.ErrOrStderr()
	}
	m.Terminal = isTerminal(m.Out)
	err = rebalance.Run(ctx, client, m.Options)
	if err != nil && errors.Is(context.Cause(ctx), errTimedOut) {
		return m.timedOut()
	} else if err != nil || !m.json {
		return err
	}
	result.Executed = m.Execute
	return printJSON(cmd.OutOrStdout(), result)
}

// parseThrottle reads a rate such as 50MiB, 1.5GB/s or 1000000.
func parseThrottle(text string) (int64, error) {
	units := map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	const greatest = 1 << 60

	amount := strings.TrimSuffix(strings.ToLower(text), "/s")
	unit := strings.TrimLeft(amount, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(amount, unit), 64)
	scale, known := units[strings.TrimSpace(unit)]
	rate := number * scale
	if err != nil || !known || rate > greatest || (rate != 0 && rate < rebalance.MinThrottle) {
		return 0, fmt.Errorf("cannot use --throttle %q; give bytes a second from %dKiB up, such as 50MiB or 1GB, or 0 for no limit", text, rebalance.MinThrottle>>10)
	}
	return int64(rate), nil
}
