package quorum

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"highwater/internal/format"
)

// Description is the quorum as its leader sees it.
type Description struct {
	Leader    int32
	Term      uint64
	Committed uint64
	Level     format.Level
	Members   []Progress // in the order of their node ids
}

// Progress is how far one member has got. Zero values mean that the leader
// does not know.
type Progress struct {
	Member
	LastIndex    uint64
	LastHeard    time.Time
	InTouch      bool      // that was within an election timeout
	LastCaughtUp time.Time // when it last answered, holding all that was committed
}

// Describe returns every member's progress, or ErrNotLeader.
func (q *Quorum) Describe(ctx context.Context) (Description, error) {
	description, err := call(ctx, q, (*driver).describe)
	if err == nil && description.Members == nil {
		err = ErrNotLeader
	}
	return description, err
}

func (d *driver) describe() Description {
	if !d.established() {
		return Description{}
	}
	d.noteCaughtUp()
	description := Description{Leader: d.self.NodeID, Term: d.leadership.term, Committed: d.committed, Level: d.roster.Level}
	progress := d.raft.Status().Progress
	for _, m := range d.roster.Members {
		p := Progress{Member: m, LastIndex: progress[m.RaftID].Match}
		if m.RaftID == d.self.RaftID {
			now := time.Now()
			p.LastHeard, p.LastCaughtUp = now, now
		} else if c := d.contacts[m.RaftID]; c != nil {
			p.LastHeard, p.LastCaughtUp = c.lastMessage, c.lastCaughtUp
		}
		p.InTouch = time.Since(p.LastHeard) < d.settings.ElectionTimeout
		description.Members = append(description.Members, p)
	}
	return description
}

func (d *driver) noteCaughtUp() {
	if !d.established() {
		return
	}
	d.raft.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		if c := d.contacts[id]; c != nil && progress.Match >= d.committed {
			c.lastCaughtUp = c.lastMessage
		}
	})
}
