package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/inspect/facts"
	"highwater/internal/metadata"
	"highwater/internal/words"
)

// partition is one partition's metadata, with the survey that it came from.
type partition struct {
	*survey
	facts.Partition
	topic  string
	index  int32
	minISR int
}

func (s *survey) partition(t *facts.Topic, index int32) partition {
	p := t.Partitions[index]
	return partition{survey: s, Partition: p, topic: t.Name, index: index, minISR: min(t.MinISR, len(p.Replicas))}
}

// log returns what a broker told of its replica, or nil.
func (p partition) log(id int32) *facts.Replica { return p.replicas[replicaID{p.topic, p.index, id}] }

// leaderLog returns nil unless the leader answered, and knew that it leads.
func (p partition) leaderLog() *facts.Replica {
	if log := p.log(p.Leader); log != nil && log.Leading {
		return log
	}
	return nil
}

func (p partition) follower(id int32) (facts.Follower, bool) {
	if leader := p.leaderLog(); leader != nil {
		if i := slices.IndexFunc(leader.Followers, func(f facts.Follower) bool { return f.ID == id }); i >= 0 {
			return leader.Followers[i], true
		}
	}
	return facts.Follower{}, false
}

func (p partition) stalled(id int32) bool {
	f, known := p.follower(id)
	return known && f.Stalled(p.leaderLog().End)
}

// trouble is what is the matter with one replica. Its cause and advice say
// nothing of one partition alone, so that all with the same trouble can be told at once.
type trouble struct {
	cause  string
	detail string // for one partition, in place of cause
	advice string
	stuck  bool // it will not mend by itself
}

// troubleOf returns the zero value for a replica that does as it should.
func (p partition) troubleOf(id int32) trouble {
	stuck := func(cause, advice string) trouble {
		return trouble{cause: fmt.Sprintf(cause, id), advice: fmt.Sprintf(advice, id), stuck: true}
	}
	own, unfit := cmp.Or(p.log(id), &facts.Replica{}), p.Unfit[id]
	switch {
	case p.brokers[id] == nil:
		return stuck("node %d is not registered", "start node %d, or reassign its replicas")
	case p.down(id):
		state, why, _ := p.brokerState(p.brokers[id])
		if state == NodeUnreachable {
			state = "silent"
		}
		t := stuck("node %d is "+string(state), "bring node %d back")
		t.detail = nodes(id) + " " + why
		if state == NodeStarting {
			t.advice = fmt.Sprintf("wait for node %d", id)
		}
		return t
	case slices.Contains(p.Offline, id):
		return stuck("the log on node %d is unusable, or its directory has failed", replaceDisk)
	case unfit&metadata.DiskHung != 0:
		return stuck("the disk of node %d does not answer", checkDisk)
	case unfit&metadata.DiskFull != 0:
		return stuck("the disk of node %d is full", makeRoom)
	case own.Repairing:
		return trouble{cause: fmt.Sprintf("the log on node %d is damaged, and is under repair from the leader", id), advice: "wait for the repair"}
	case unfit&metadata.Damaged != 0:
		return stuck("the log on node %d is damaged, and a repair needs a sound leader and room for a second copy",
			"bring back a sound replica, or make room; the log of node %d names the damaged offsets")
	case p.Leader == Unknown || id == p.Leader:
	case !slices.Contains(p.ISR, id) || p.stalled(id):
		return p.lagOf(id, own)
	}
	if own.Moving {
		return trouble{cause: fmt.Sprintf("node %d is moving its log to another disk", id), advice: "wait for the move"}
	}
	return trouble{}
}

// lagOf explains a follower that is behind, though its broker and its log are well.
func (p partition) lagOf(id int32, own *facts.Replica) trouble {
	throttled := func(side string, at int32, rate int64) trouble {
		return trouble{
			cause:  fmt.Sprintf("node %d is copying, throttled to %s/s", id, words.Size(rate)),
			advice: fmt.Sprintf("wait, or raise %s.replication.throttled.rate on node %d", side, at),
		}
	}
	outside, leader := !slices.Contains(p.ISR, id), p.leaderLog()
	switch {
	case p.down(p.Leader):
		return trouble{cause: fmt.Sprintf("node %d has no leader to copy from", id)}
	case outside && own.Throttle > 0:
		return throttled("follower", id, own.Throttle)
	case outside && leader != nil && leader.Throttle > 0:
		return throttled("leader", p.Leader, leader.Throttle)
	case p.stalled(id):
		f, _ := p.follower(id)
		return trouble{
			cause:  fmt.Sprintf("node %d runs, but does not fetch from node %d", id, p.Leader),
			detail: fmt.Sprintf("node %d runs, but has not fetched from the leader for %s", id, words.Span(f.Silence)),
			advice: fmt.Sprintf("check the log of node %d, and that it reaches the address that node %d advertises between brokers", id, p.Leader),
			stuck:  true,
		}
	case slices.Contains(p.Adding, id):
		return trouble{cause: fmt.Sprintf("node %d is copying for a reassignment", id), advice: "wait for the copy"}
	}
	return trouble{cause: fmt.Sprintf("node %d is catching up", id), advice: "wait for it to catch up"}
}
