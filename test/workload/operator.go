package workload

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/internal/wait"
	"highwater/test/history"
)

// operatorPaces is the mean rest between an operator's actions.
const operatorPaces = 8

// operate moves partitions and their leaders about. Its requests may well be
// refused, since it pays no heed to the faults.
func (w *Workload) operate(ctx context.Context) {
	client := w.newClient(ctx, "operator")
	defer client.Close()
	admin, random := kadm.NewClient(client), w.random("operator")
	admin.SetTimeoutMillis(int32(requestTimeout.Milliseconds()))
	for wait.Sleep(ctx, defaultPace) && w.rest(ctx, random, operatorPaces) {
		p := pick(random, w.partitions(anyTopic))
		switch random.IntN(5) {
		case 0, 1:
			w.History.Fault(history.Operation, nil, "ask for preferred leaders")
			_, _ = admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		case 2:
			w.History.Fault(history.Operation, nil, fmt.Sprintf("reassign %v, and cancel that", p))
			reassign(ctx, admin, p, w.newReplicas(random, p))
			reassign(ctx, admin, p, nil)
		default:
			target := w.newReplicas(random, p)
			w.History.Fault(history.Operation, target, fmt.Sprintf("reassign %v to", p))
			reassign(ctx, admin, p, target)
		}
	}
}

// newReplicas never returns fewer than min ISR, which would weaken the topic's promise.
func (w *Workload) newReplicas(random *rand.Rand, p history.Partition) []int32 {
	n := w.replicationFactor()
	if n > max(2, w.topic(p.Topic).MinISR) && random.IntN(4) == 0 {
		n--
	}
	return w.someBrokers(random, n)
}

func reassign(ctx context.Context, admin *kadm.Client, p history.Partition, target []int32) {
	_, _ = admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{p.Topic: {p.Index: target}})
}
