// Package quorum keeps one replicated log among all the nodes of a cluster, by
// driving etcd's Raft library: it stores the log, carries Raft's messages, and
// decides who is a member.
//
// Every node applies the same entries in the same order, and only committed
// ones. A proposal whose fate is unknown is never reported as refused. A Raft
// id belongs to one store, so a node whose store is lost, damaged or seen to be
// an old copy returns as a new member.
//
// One goroutine, the driver, owns Raft's state and waits for nothing but the
// disk. Around it run the applier, which calls the state machine; the seeker,
// which founds or joins the cluster; a reader of the list of controllers; and
// one link for each peer.
//
// Where to find what:
//
//	the driver     quorum, calls, driver, applier, snapshot, status, catchup
//	leading        election, vigil, leadership, propose, pulse, describe
//	the network    wire, link, contacts, handle, ask
//	founding       seeker, survey
//	membership     roster, membership, list; on request: voters, amendments, level
//	old stores     witness, outdated, remedy, moved
//	storage        storage, bolt, boltformat, boltcheck, memory; offline: examine
package quorum
