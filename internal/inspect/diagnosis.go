package inspect

import (
	"fmt"
	"slices"

	"highwater/internal/metadata"
)

// diagnosis is how a partition is doing. Partitions that suffer alike have equal ones.
type diagnosis struct {
	condition Condition
	severity  Severity
	effect    string // whole sentences, like the next two
	causes    string
	advice    string
}

const uncleanElection = "an unclean election gives it a leader sooner, but can lose records"

func (p partition) diagnose() diagnosis {
	var causes, advice []string
	var stuck bool
	for _, id := range slices.Sorted(slices.Values(p.Replicas)) {
		if t := p.troubleOf(id); t.cause != "" {
			causes, advice, stuck = append(causes, t.cause), append(advice, t.advice), stuck || t.stuck
		}
	}
	// Members of the ISR that have stopped are as good as gone, but hold the high watermark until they are.
	holding := those(p.ISR, func(id int32) bool { return id != p.Leader && (p.down(id) || p.stalled(id)) })
	working := without(p.ISR, holding)
	d := diagnosis{severity: Critical}
	var effect string
	switch {
	case p.Leader == Unknown || p.down(p.Leader) || p.Unfit[p.Leader]&metadata.DiskHung != 0:
		var last string
		effect, last = p.awaited()
		d.condition, effect, advice = Offline, "nothing can be written or read: "+effect, append(advice, last)
	case p.Unfit[p.Leader]&metadata.DiskFull != 0:
		d.condition, effect = Full, "writes are refused, since no replica in sync has room"
	case len(working) < p.minISR:
		d.condition = BelowMinISR
		effect = fmt.Sprintf("writes with acks=all fail and consumers see nothing new: min.insync.replicas is %d, with %d in sync", p.minISR, len(working))
	case p.Unfit[p.Leader]&metadata.Damaged != 0:
		d.condition, effect = Damaged, "some records cannot be read, since the leader itself is damaged"
	case slices.ContainsFunc(p.Replicas, func(id int32) bool { return p.Unfit[id]&metadata.Damaged != 0 }):
		d.condition, d.severity, effect = Damaged, Warning, "clients are served from a sound replica"
	case len(without(without(p.Replicas, working), without(p.Adding, holding))) > 0:
		d.condition, d.severity, effect = UnderReplicated, Warning, "clients are served, with fewer copies than there should be"
		if len(working) == p.minISR {
			d.condition, effect = AtMinISR, "clients are served, but writes stop if one more replica is lost"
		}
	case stuck && len(p.Target) == 0:
		d.condition, d.severity, effect = UnderReplicated, Warning, "clients are served, but a replica is about to leave the ISR"
	case stuck:
		d.condition, d.severity, effect = Moving, Warning, "clients are served, but the reassignment cannot finish"
	case len(p.Target) > 0 || causes != nil:
		d.condition, d.severity, effect = Moving, Notice, "clients are served meanwhile"
	default:
		return diagnosis{condition: Healthy}
	}
	if len(holding) > 0 && d.severity != Critical {
		effect = fmt.Sprintf("writes with acks=all wait until the ISR drops %s", nodes(holding...))
		if p.active == Unknown {
			d.severity, effect = Critical, effect+", which takes an active controller"
		}
	}
	d.effect, d.causes, d.advice = sentences(effect), sentences(causes...), sentences(advice...)
	return d
}

// awaited says what a partition without a working leader waits for, and what else could be done.
func (p partition) awaited() (what, lastResort string) {
	switch absent := those(p.Contenders, p.down); {
	case p.active == Unknown:
		return "there is no working leader, and no active controller to elect one", "restore the quorum"
	case p.Leader != Unknown && len(those(p.ISR, func(id int32) bool { return id != p.Leader && !p.down(id) })) > 0:
		return fmt.Sprintf("the leader, node %d, does not work, and a replica in sync takes over once the controller gives up on it", p.Leader), ""
	case p.Leader != Unknown:
		return fmt.Sprintf("the leader, node %d, does not work, and no other replica is in sync", p.Leader), ""
	case len(p.ELR) == 1:
		return fmt.Sprintf("the election waits for %s, since no other is known to hold every committed record", nodes(p.ELR...)), uncleanElection
	case len(p.ELR) > 1:
		return fmt.Sprintf("the election waits for any of %s, since no other is known to hold every committed record", nodes(p.ELR...)), uncleanElection
	case len(absent) > 0:
		return fmt.Sprintf("no replica is known to be complete, so the election waits for %s, to compare the logs of %s", nodes(absent...), nodes(p.Contenders...)), uncleanElection
	case len(p.Contenders) > 0:
		return fmt.Sprintf("no replica is known to be complete, so the controller is comparing the logs of %s", nodes(p.Contenders...)), "wait for the election"
	}
	return fmt.Sprintf("the election waits for the disk of %s, which may hold the only complete log", nodes(p.Offline...)), uncleanElection
}
