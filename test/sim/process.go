package sim

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"highwater/test/cluster"
	"highwater/test/history"
	"highwater/test/memnet"
)

// Each fault returns its repair, and does nothing to a node that is down.

func (r *run) kill(n *cluster.Node) *repair {
	if n.Running() {
		r.fault(history.Kill, "kill -9", n.ID)
		r.leaveAbsence(n)
		n.Kill()
	}
	return r.restartLater(n)
}

func (r *run) terminate(n *cluster.Node) *repair {
	if r.works(n) {
		r.fault(history.Terminate, "SIGTERM", n.ID)
		n.BeginTerminate()
	}
	return r.restartLater(n)
}

func (r *run) pause(n *cluster.Node) *repair {
	if n.Running() && !n.Paused() {
		r.fault(history.Pause, "pause", n.ID)
		n.Pause()
	}
	return r.later(func() {
		if n.Paused() {
			r.mended("resume", n.ID)
			n.Resume()
		}
	})
}

// cutPower is only a kill if the cluster cannot afford the loss.
func (r *run) cutPower(n *cluster.Node) *repair {
	if !n.Running() || !r.mayLoseUnsynced(n) {
		return r.kill(n)
	}
	restart := r.unplug(n)
	r.fault(history.PowerCut, "power cut", n.ID)
	return restart
}

func (r *run) cutPowerOfSeveral() {
	all := shuffled(r.random, r.everyone())
	r.cutPowerOf("power cut of several nodes", all[:min(2+r.random.IntN(2), len(all))])
}

// blackout cuts the power of every node in one instant.
func (r *run) blackout() {
	r.cutPowerOf("power cut of every node", r.everyone())
	if r.plan.flush {
		r.report.FlushedBlackouts = 1
	}
}

func (r *run) cutPowerOf(what string, ids []int32) {
	for _, id := range ids {
		r.mayLoseUnsynced(r.c.Node(id)) // Only plans that allow it have these moves.
		if n := r.c.Node(id); n.Running() {
			n.Pause() // So that none reacts to the end of another.
		}
	}
	for _, id := range ids {
		r.unplug(r.c.Node(id))
	}
	r.fault(history.PowerCut, what, ids...)
}

// unplug also takes the page cache of a machine whose process has ended.
func (r *run) unplug(n *cluster.Node) *repair {
	r.leaveAbsence(n)
	switch partly := r.random.IntN(3) > 0; {
	case !n.Running():
		n.Disk = n.Disk.PowerCutRandom(r.random)
	case partly:
		n.CutPowerRandom(r.random)
	default:
		n.CutPower()
	}
	return r.restartLater(n)
}

func (r *run) wipe(n *cluster.Node) *repair {
	if !r.mayWipe(n) {
		return r.kill(n)
	}
	r.leaveAbsence(n)
	n.Wipe()
	r.fault(history.Wipe, "wipe", n.ID)
	return r.restartLater(n)
}

func (r *run) leaveAbsence(n *cluster.Node) {
	r.c.Net.SetAbsence(n.Host, pick(r.random,
		memnet.Refused, memnet.Refused, memnet.Refused, memnet.Vanished, memnet.Unreachable, memnet.ProxyHangs, memnet.ProxyCloses))
}

func (r *run) restartLater(n *cluster.Node) *repair {
	return r.later(func() {
		if !n.Running() {
			r.start(n)
		}
	})
}

func (r *run) start(n *cluster.Node) {
	r.mended("start", n.ID)
	delete(r.sick, n.ID)
	n.Disk.SetHook(nil)
	n.Start()
}

// supervise does what an init system would: it restarts processes that have
// ended. Only a failing disk is a reason for one to end by itself, or badly.
func (r *run) supervise() {
	for _, n := range r.nodes {
		switch {
		case !n.Running() || n.Paused():
		case n.Stopping():
			if exited, err := n.Reap(); exited {
				if !errors.Is(err, syscall.ENOSPC) { // With no byte left, a stop cannot be clean.
					r.wantDiskBlamed(n, err)
				}
				r.restartLater(n)
			}
		default:
			select {
			case err := <-n.Failed():
				r.wantDiskBlamed(n, err)
				r.mended("gives up: "+err.Error(), n.ID)
				n.BeginTerminate()
			default:
			}
		}
	}
	r.reviewBudget()
}

func (r *run) wantDiskBlamed(n *cluster.Node, err error) {
	if err != nil && !r.sick[n.ID] {
		r.t.Errorf("node %d failed on a sound disk: %v", n.ID, err)
	}
}

// heal ends every fault, and restarts the nodes whose disks have failed.
func (r *run) heal() {
	for len(r.repairs) > 0 {
		next := r.repairs[0]
		r.repairs = r.repairs[1:]
		next.now()
	}
	r.c.Heal()
	healed := r.pass(cluster.Patience, 25*glance, func() bool {
		return !slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return !r.works(n) || r.sick[n.ID] })
	})
	if !healed {
		r.t.Fatalf("a node did not stop within %v", cluster.Patience)
	}
	r.mended("everything is healed")
	if !r.pass(cluster.Patience, time.Second, func() bool { return !r.isRotten() }) {
		r.t.Fatalf("node %d has not repaired %s within %v\n%s", r.rot.node.ID, r.rot.path, cluster.Patience, r.unwell())
	}
}
