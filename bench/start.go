package main

import (
	"context"

	"highwater/test/proc"
)

func coldStart(ctx context.Context, l lab) ([]line, error) {
	// The uncounted round brings both programs' files into the page cache.
	figures, err := interleave(ctx, 1, contender(l.highwater).firstWrite, contender(apacheKafka).firstWrite)
	if err != nil {
		return nil, err
	}
	ours, kafka := figures[0], figures[1]
	return []line{
		{figure: "exec to the first acknowledged write", unit: "ms", broker: ours[0], kafka: kafka[0], ofKafka: atMost(1.0 / 30)},
		{figure: "resident memory, idle", unit: "MiB", broker: ours[1], kafka: kafka[1], ofKafka: atMost(0.1), own: atMost(30)},
	}, nil
}

// firstWrite returns the milliseconds from a new node's exec to its first
// acknowledgement, the topic's creation included, and its MiB once it is idle.
func (c contender) firstWrite(ctx context.Context) (figures []float64, err error) {
	err = c.withStoppedCluster(ctx, proc.Layout{Combined: 1}, nil, func(r rig) error {
		node, written := r.Nodes[0], ledger{}
		if err := node.Start(); err != nil {
			return err
		}
		if err := written.create(ctx, node, topic, [][]int32{{node.ID}}); err != nil {
			return err
		}
		acknowledged, err := written.writeAll(ctx, node)
		if err != nil {
			return err
		}
		resident, err := r.settledBytes(ctx)
		figures = []float64{acknowledged.Sub(node.Started).Seconds() * 1000, resident / mib}
		return err
	})
	return figures, err
}
