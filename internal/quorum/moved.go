package quorum

import (
	"context"
	"fmt"
)

// A member at a new endpoint may have moved, or be a copy whose original still
// runs. Copies of most voters could elect one of themselves, and that leader's
// messages would reach the originals and overwrite what they had committed. So
// such a member neither campaigns nor sends or takes Raft's messages until a
// leader has admitted it, or it has looked for the originals and found none.

// mayBeTwin reports whether we are such a member. A lone one can disturb nobody.
func (d *driver) mayBeTwin() bool {
	if d.cleared || len(d.roster.Members) == 1 {
		return false
	}
	listed, known := d.roster.member(d.self.RaftID)
	return known && listed.Endpoint != d.self.Endpoint
}

// clearOfTwins lets this node take part from wherever it is.
func (q *Quorum) clearOfTwins(ctx context.Context) error {
	return q.post(ctx, func(d *driver) {
		waited := d.mayBeTwin()
		if d.cleared = true; waited {
			d.hurry()
		}
	})
}

// ruleOutTwins clears this node, unless the survey has found any.
func (q *Quorum) ruleOutTwins(ctx context.Context, s survey) error {
	if err := s.twins(); err != nil {
		return err
	}
	return q.clearOfTwins(ctx)
}

// twins returns an error if two processes answered as one member.
func (s survey) twins() error {
	met := map[uint64]sender{}
	for _, a := range s.answers() {
		if other, ok := met[a.From.RaftID]; ok && other.Instance != a.From.Instance {
			return fmt.Errorf("node %d runs twice, on copies of one store: at %s and at %s",
				other.NodeID, other.Endpoint.Address, a.From.Endpoint.Address)
		}
		met[a.From.RaftID] = a.From
	}
	return nil
}
