package sim

import (
	"slices"

	"highwater/internal/quorum"
	"highwater/test/cluster"
)

// budget keeps the faults within what the settings promise to survive, where
// the checker excuses nothing. An acknowledged record is on min ISR brokers, so
// one fewer may lose data before the cluster is next whole.
type budget struct {
	exposed    map[int32]bool // the brokers that have lost data
	hasLost    bool           // some node has, since the cluster was last whole
	rot        *rot           // nil for none
	wipedVoter *cluster.Node  // until it votes again
}

// expose reports whether the node may lose data now, and if so counts it.
func (r *run) expose(n *cluster.Node) bool {
	if !slices.Contains(r.plan.brokers, n.ID) {
		return true
	}
	if !r.exposed[n.ID] && len(r.exposed)+1 >= r.plan.minISR {
		if !r.plan.reckless {
			return false
		}
		r.report.Reckless = 1
	}
	r.exposed[n.ID] = true
	return true
}

// mayLoseUnsynced is expose for a loss of only what was not synced.
func (r *run) mayLoseUnsynced(n *cluster.Node) bool { return r.plan.flush || r.expose(n) }

// mayWipe also keeps the quorum alive: a wiped voter has no vote until the
// others have replaced it, and no setting promises to survive the loss of most.
func (r *run) mayWipe(n *cluster.Node) bool {
	if !slices.Contains(r.plan.controllers, n.ID) {
		return r.expose(n)
	}
	if len(r.plan.controllers) < 3 || r.wipedVoter != nil && r.wipedVoter != n || !r.expose(n) {
		return false
	}
	r.wipedVoter = n
	return true
}

// reviewBudget forgets the losses that the cluster has made good.
func (r *run) reviewBudget() {
	if (r.hasLost || len(r.exposed) > 0) && r.isWhole() {
		clear(r.exposed)
		r.hasLost = false
		r.history.Whole()
	}
	if n := r.wipedVoter; n != nil && r.works(n) && r.votesAgain(n) {
		r.wipedVoter = nil
	}
}

// isWhole reports whether every broker, in its present incarnation, is in all its ISRs.
func (r *run) isWhole() bool {
	for topic := range r.c.Image().Topics() {
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(r.plan.brokers, func(id int32) bool {
		n := r.c.Node(id)
		return !r.works(n) || r.sick[id] || n.Ready() != nil
	}) && !r.isRotten()
}

// votesAgain waits for every voter to know, since one that does not still counts on the old member.
func (r *run) votesAgain(n *cluster.Node) bool {
	own := n.Quorum()
	return own.Voting && n.Ready() == nil && !slices.ContainsFunc(r.plan.controllers, func(id int32) bool {
		other := r.c.Node(id)
		return !other.Running() || !other.Quorum().Voting || !slices.EqualFunc(other.Quorum().Members, own.Members, sameMember)
	})
}

func sameMember(a, b quorum.Member) bool { return a.RaftID == b.RaftID && a.Voter == b.Voter }
