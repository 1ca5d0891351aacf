package sim

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/test/cluster"
	"highwater/test/history"
	"highwater/test/memnet"
)

// clients stands for the clients' host among node ids.
const clients int32 = 0

func host(id int32) string {
	if id == clients {
		return "client"
	}
	return cluster.Host(id)
}

// cut separates two sets of hosts. When it ends, what waited arrives or is lost.
func (r *run) cut(these, those []int32) *repair {
	r.count("partition")
	r.note(history.Network, fmt.Sprint("cut from ", hosts(those)), these...)
	each := func(do func(a, b string)) {
		for _, a := range these {
			for _, b := range those {
				do(host(a), host(b))
			}
		}
	}
	each(r.c.Net.Cut)
	lost := r.random.IntN(3) == 0
	return r.later(func() {
		r.mended(fmt.Sprint("joined to ", hosts(those)), these...)
		if lost {
			each(func(a, b string) { r.c.Net.Reset(a, b) })
		}
		each(r.c.Net.Heal)
	})
}

func hosts(ids []int32) (names []string) {
	for _, id := range ids {
		names = append(names, host(id))
	}
	return names
}

// isolate mostly leaves the clients connected, so that a deposed leader still gets writes.
func (r *run) isolate(n *cluster.Node) *repair {
	others := without(r.everyone(), n.ID)
	if len(others) == 0 || r.random.IntN(4) == 0 {
		others = append(others, clients)
	}
	return r.cut([]int32{n.ID}, others)
}

// split parts some nodes from some others. The rest, if any, reach both sides.
func (r *run) split() {
	first := r.victim().ID
	rest := shuffled(r.random, without(r.everyone(), first))
	at := r.random.IntN(len(rest))
	r.cut(append([]int32{first}, rest[:at]...), rest[at:at+1+r.random.IntN(len(rest)-at)])
}

// link chooses one direction between a victim and another host.
func (r *run) link() (from, to int32) {
	from, to = r.victim().ID, r.victim().ID
	if to == from {
		to = pick(r.random, append(without(r.everyone(), from), clients)...)
	}
	if r.random.IntN(2) == 0 {
		return to, from
	}
	return from, to
}

func (r *run) cutOneWay() {
	from, to := r.link()
	r.count("one-way partition")
	r.note(history.Network, fmt.Sprint("nothing passes from ", host(from), " to ", host(to)))
	r.c.Net.CutOneWay(host(from), host(to))
	r.later(func() {
		r.mended(fmt.Sprint(host(from), " reaches ", host(to)))
		r.c.Net.Heal(host(from), host(to))
	})
}

func (r *run) delay() {
	from, to := r.link()
	delay := r.upTo(pick(r.random, 50*time.Millisecond, 500*time.Millisecond, 3*time.Second)).Round(time.Millisecond)
	r.count("delayed link")
	r.note(history.Network, fmt.Sprint("from ", host(from), " to ", host(to), " takes ", delay))
	r.c.Net.Delay(host(from), host(to), delay)
	r.later(func() {
		r.mended(fmt.Sprint("no delay from ", host(from), " to ", host(to)))
		r.c.Net.Delay(host(from), host(to), 0)
	})
}

func (r *run) reset() {
	if a, b := r.link(); r.c.Net.Reset(host(a), host(b)) > 0 {
		r.count("dropped connections")
		r.note(history.Network, fmt.Sprint("connections between ", host(a), " and ", host(b), " are reset"))
	}
}

// heldAPIs are those whose lateness or loss something must be proof against.
var heldAPIs = []kmsg.Key{
	kmsg.AlterPartition, kmsg.AlterPartition, kmsg.LeaderAndISR, kmsg.LeaderAndISR, kmsg.Produce, kmsg.Fetch, kmsg.Fetch,
	kmsg.BrokerHeartbeat, kmsg.BrokerRegistration, kmsg.Key(peer.KeyRaftMessages),
	kmsg.WriteTxnMarkers, kmsg.AddPartitionsToTxn, kmsg.EndTxn, kmsg.OffsetCommit, kmsg.TxnOffsetCommit,
}

// holdAny stops the requests or the replies of one API, to and from a victim.
func (r *run) holdAny() {
	key, n := pick(r.random, heldAPIs...), r.victim()
	replies := r.random.IntN(2) == 0 && key.Int16() != peer.KeyRaftMessages
	r.hold(key, replies, n.ID, r.random.IntN(3) == 0)
}

// hold stops frames of one API on a node's connections. In the end they arrive, or are lost.
func (r *run) hold(key kmsg.Key, replies bool, id int32, lost bool) (*memnet.Hold, *repair) {
	what := key.Name()
	if key.Int16() == peer.KeyRaftMessages {
		what = "Raft"
	}
	if replies {
		what += " replies"
	} else {
		what += " requests"
	}
	return r.holdFrames(what, id, lost, func(f memnet.Frame) bool {
		return f.Key == key.Int16() && f.IsReply == replies && (f.Client == host(id) || f.Server == host(id))
	})
}

// holdFetches stalls replication from a leader to a follower, or to all for
// AnyNode, and leaves Raft and the clients alone. The replies may be lost.
func (r *run) holdFetches(follower, leader int32) *repair {
	what, matches := "Fetch replies to followers", cluster.Replies(kmsg.Fetch, leader, follower)
	if follower != cluster.AnyNode {
		what = "Fetch replies to " + host(follower)
	}
	_, fault := r.holdFrames(what, leader, r.random.IntN(2) == 0, func(f memnet.Frame) bool { return matches(f) && f.Client != host(clients) })
	return fault
}

func (r *run) holdFrames(what string, id int32, lost bool, match func(memnet.Frame) bool) (*memnet.Hold, *repair) {
	r.note(history.Network, "holding "+what, id)
	hold := r.c.Hold(match)
	return hold, r.later(func() {
		end, how := hold.Release, "releasing"
		if lost {
			end, how = hold.Drop, "dropping"
		}
		if hold.Count() > 0 {
			r.count("held frames")
		}
		r.mended(fmt.Sprint(how, " ", hold.Count(), " ", what), id)
		end()
	})
}
