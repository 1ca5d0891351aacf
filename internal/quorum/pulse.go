package quorum

import (
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// maxPulseTicks bounds how long a node vouches for itself while it waits for
// its disk. A leader whose disk has hung must be replaced.
const maxPulseTicks = 4 * ticksPerElection

// bareMessage is a heartbeat, or the reply to one, that says nothing of the log.
func (d *driver) bareMessage(kind pb.MessageType, to uint64) *pb.Message {
	return &pb.Message{Type: kind.Enum(), From: new(d.self.RaftID), To: new(to), Term: new(d.raft.BasicStatus().GetTerm())}
}

// pulse keeps up the heartbeats between a leader and its members until stop is
// called. It covers a sync of the store, which on a disk that is busy with logs
// can take longer than an election timeout.
func (d *driver) pulse() (stop func()) {
	beats := make(map[*link]outgoing)
	state := d.raft.BasicStatus()
	for id, c := range d.contacts {
		kind := pb.MsgHeartbeat
		if state.RaftState != raft.StateLeader {
			kind = pb.MsgHeartbeatResp
		}
		if to, known := d.locate(id); known && c.link != nil && (kind == pb.MsgHeartbeat || id == state.Lead) {
			beats[c.link] = outgoing{to: to.Endpoint, message: d.bareMessage(kind, id), token: d.tokenFor(c)}
		}
	}
	if len(beats) == 0 {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	ticker := time.NewTicker(d.settings.ElectionTimeout / ticksPerElection)
	go func() {
		defer close(stopped)
		defer ticker.Stop()
		for range maxPulseTicks {
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
			for l, beat := range beats {
				select {
				case l.queue <- beat:
				default:
				}
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}
