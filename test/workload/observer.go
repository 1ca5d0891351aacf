package workload

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/history"
)

// watchedGroup is a group whose committed offsets are observed.
//
// A deposed coordinator may answer with old offsets, as in Kafka. So the observer
// first has it commit an offset for a witness, a group in the same partition.
type watchedGroup struct {
	name, witness string
	transactional bool
}

// watch returns the name for a new group.
func (w *Workload) watch(prefix string, transactional bool) string {
	// "Aa" and "BB" have the same hash in Java, and so in Kafka's choice of partition.
	group := watchedGroup{prefix + "-Aa", prefix + "-BB", transactional}
	w.groups = append(w.groups, group)
	return group.name
}

func (w *Workload) startObserver() {
	random := w.random("observer")
	w.clients.run(func(ctx context.Context) {
		client := w.newClient(ctx, "observer")
		defer client.Close()
		for w.rest(ctx, random, 2) {
			_ = w.observe(ctx, client, pick(random, w.groups)) // Finish insists on an answer.
		}
	})
}

func (w *Workload) observe(ctx context.Context, client *kgo.Client, group watchedGroup) error {
	found := kadm.NewClient(client).FindGroupCoordinators(ctx, group.name)
	if err := found.Error(); err != nil {
		return err
	}
	coordinator := client.Broker(int(found[group.name].NodeID))
	answer := w.History.Observe(group.name)
	witnessed, err := commitRequest(group.witness, map[int32]int64{0: 0}).RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(witnessed.Topics[0].Partitions[0].ErrorCode); err != nil {
		return err
	}

	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group, asked.Topics = group.name, []kmsg.OffsetFetchRequestGroupTopic{{Topic: groupTopic, Partitions: []int32{0, 1}}}
	request := &kmsg.OffsetFetchRequest{RequireStable: true, Groups: []kmsg.OffsetFetchRequestGroup{asked}}
	reply, err := request.RequestWith(ctx, coordinator)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(reply.Groups[0].ErrorCode); err != nil {
		return err
	}
	for _, p := range reply.Groups[0].Topics[0].Partitions {
		if p.ErrorCode == 0 {
			answer(history.Partition{Topic: groupTopic, Index: p.Partition}, p.Offset)
		}
		err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
	}
	return err
}

// observeAll waits for every group's offsets to be stable, and records them.
func (w *Workload) observeAll(ctx context.Context, client *kgo.Client) error {
	for _, group := range w.groups {
		err := retry(ctx, func(ctx context.Context) error {
			err := w.observe(ctx, client, group)
			if group.transactional && errors.Is(err, kerr.UnstableOffsetCommit) && w.mayHang(history.OffsetsTopic) {
				return nil
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("fetching the offsets of %s: %w", group.name, err)
		}
	}
	return nil
}
