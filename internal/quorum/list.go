package quorum

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// followList tells the driver which controllers our settings list, whenever we
// lead and the members have changed. The quorum grows by its leader's list.
func (q *Quorum) followList(ctx context.Context) error {
	for warned := false; ctx.Err() == nil; {
		status, err := q.status.Await(ctx, func(s Status) bool { return s.Active && s.Formed })
		if err != nil {
			return err
		}
		listed, err := q.listedControllers(ctx)
		changed := func(s Status) bool { return !slices.Equal(s.Members, status.Members) }
		if err == nil {
			_ = q.post(ctx, func(d *driver) { d.listed = listed })
			_, _ = q.status.Await(ctx, changed)
			continue
		}
		if !warned && ctx.Err() == nil {
			warned = true
			q.logger.Warn("no listed controller gains a vote until all have joined", zap.Error(err))
		}
		pause, cancel := context.WithTimeout(ctx, q.settings.ElectionTimeout)
		_, _ = q.status.Await(pause, changed)
		cancel()
	}
	return ctx.Err()
}

// listedControllers returns the node ids behind the seeds. A bootstrap server
// has to be asked, unless it is known to be a voter.
func (q *Quorum) listedControllers(ctx context.Context) (listed []int32, err error) {
	r, err := call(ctx, q, func(d *driver) roster { return d.roster })
	if err != nil {
		return nil, err
	}
	self := q.introduce()
	for _, seed := range q.settings.Seeds {
		isThere := func(m Member) bool { return m.Endpoint.Address == seed.Address }
		if seed.NodeID != kafka.NoNode {
			listed = append(listed, seed.NodeID)
			continue
		}
		if _, votes := r.find(func(m Member) bool { return m.Voter && isThere(m) }); votes {
			continue
		}
		reply, err := q.identify(ctx, seed, question{From: self})
		if err == nil && reply.From.ClusterID != self.ClusterID {
			err = fmt.Errorf("the node at %s has not joined this cluster", seed.Address)
		}
		switch {
		case err == nil && reply.From.IsController:
			listed = append(listed, reply.From.NodeID)
		case err != nil && !slices.ContainsFunc(r.Retired, isThere):
			return nil, err
		}
	}
	slices.Sort(listed)
	return slices.Compact(listed), nil
}
