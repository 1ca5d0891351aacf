package cluster

import (
	"math/rand/v2"

	"highwater/internal/quorum"
	"highwater/internal/vfs/memfs"
	"highwater/test/memnet"
)

// Kill is kill -9: the page cache survives.
func (n *Node) Kill() { n.crash("killing", (*memfs.FS).Clone) }

// CutPower kills the node and discards what it had not synced.
func (n *Node) CutPower() { n.crash("cutting the power of", (*memfs.FS).PowerCut) }

// CutPowerRandom is CutPower, but an arbitrary part of what was unsynced survives.
func (n *Node) CutPowerRandom(random *rand.Rand) {
	n.crash("cutting the power of", func(disk *memfs.FS) *memfs.FS { return disk.PowerCutRandom(random) })
}

// KillLeaving is Kill, after which dials meet that absence until the next Start.
func (n *Node) KillLeaving(absence memnet.Absence) {
	n.c.Net.SetAbsence(n.Host, absence)
	n.Kill()
}

// Wipe kills the node, if it runs, and gives it empty storage.
func (n *Node) Wipe() {
	if n.Running() {
		n.Kill()
	}
	n.Disk, n.Raft = memfs.New(), quorum.NewMemory()
}

// crash takes the network from the process and keeps a copy of its storage, so
// that nothing it does while it winds down is ever seen.
func (n *Node) crash(what string, survivor func(*memfs.FS) *memfs.FS) {
	n.c.journal.note(what, n.Host)
	n.dead.Store(true)
	n.host.Kill()
	ghost, disk := n.Node, n.Disk
	n.Node, n.Disk, n.Raft = nil, survivor(disk), n.Raft.Clone()
	disk.SetHook(nil)
	disk.Thaw()
	n.store.resume()
	if !n.Stopping() {
		n.c.ghosts.Go(func() { _ = ghost.Stop() })
	}
	n.exit = nil
}

// Isolate cuts the node off from all others, clients included.
func (n *Node) Isolate() {
	n.c.journal.note("isolating", n.Host)
	n.c.Net.Isolate(n.Host)
}

// IsolateFromNodes cuts the node off from the other nodes, but not from clients.
func (n *Node) IsolateFromNodes() {
	n.Isolate()
	n.c.Net.Heal(n.Host, "client")
}

// Rejoin undoes every cut that names the node.
func (n *Node) Rejoin() {
	n.c.journal.note("rejoining", n.Host)
	n.c.Net.Rejoin(n.Host)
}
