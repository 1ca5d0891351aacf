package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

// idleConnections makes the row of what a connection costs, at each of the rising counts.
func idleConnections(counts ...int) func(context.Context, lab) ([]line, error) {
	room := fmt.Sprint(2 * counts[len(counts)-1]) // All come from one address.
	roomy := proc.Layout{Combined: 1, Settings: map[string]string{"max.connections": room, "max.connections.per.ip": room}}
	return func(ctx context.Context, l lab) (lines []line, _ error) {
		figures, err := interleave(ctx, 0, func(ctx context.Context) (costs []float64, err error) {
			err = contender(l.highwater).withCluster(ctx, roomy, nil, func(r rig) error {
				costs, err = r.connectionCosts(ctx, counts)
				return err
			})
			return costs, err
		})
		if err != nil {
			return nil, err
		}
		for i, count := range counts {
			lines = append(lines, line{figure: fmt.Sprintf("resident memory for each of %d", count), unit: "KiB", broker: figures[0][i], own: atMost(32)})
		}
		return lines, nil
	}
}

// connectionCosts returns the node's growth in KiB for each connection. Each has
// produced a batch, so that a buffer which it keeps afterwards shows.
func (r rig) connectionCosts(ctx context.Context, counts []int) (costs []float64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, longPatience)
	defer cancel()
	node, written := r.Nodes[0], ledger{}
	if err := written.create(ctx, node, topic, [][]int32{{node.ID}}); err != nil {
		return nil, err
	}
	if _, err := written.writeAll(ctx, node); err != nil {
		return nil, err
	}
	without, err := r.settledBytes(ctx)
	if err != nil {
		return nil, err
	}

	var clients []link
	request := produceRequest(topic, 0, newBatch())
	for _, count := range counts {
		for len(clients) < count {
			client := dial(node.ClientAddress)
			defer client.Close()
			clients = append(clients, client)
			reply, err := call[*kmsg.ProduceResponse](ctx, client, request)
			if err == nil {
				err = kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
			}
			if err != nil {
				return nil, fmt.Errorf("connection %d: %w", len(clients), err)
			}
		}
		with, err := r.settledBytes(ctx)
		if err != nil {
			return nil, err
		}
		costs = append(costs, (with-without)/1024/float64(count))
	}
	// A client does not retry, so this fails if the node has saved memory by hanging up.
	for i, client := range clients {
		if _, err := call[*kmsg.ApiVersionsResponse](ctx, client, &kmsg.ApiVersionsRequest{}); err != nil {
			return nil, fmt.Errorf("connection %d did not last: %w", i+1, err)
		}
	}
	return costs, nil
}
