package quorum

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	ticksPerElection = 10 // the leader sends a heartbeat at every tick

	maxAppendBytes     = maxPartBytes / 2
	maxInflightAppends = 64
)

// driver owns the Raft state machine. Only its goroutine touches its fields.
type driver struct {
	*Quorum
	self    sender // as it is now
	store   Storage
	applier *applier

	raft *raft.RawNode
	log  *raftLog
	head Head // as stored, except that Commit may be ahead

	roster roster
	config *pb.ConfState
	listed []int32 // controllers in our own settings, known once we have led

	committed uint64 // the last index given to the applier
	applied   uint64 // the last index that it has finished
	milestone milestone
	token     uint64 // drawn when we last came into touch with a leader

	contacts     map[uint64]*contact // by Raft id
	leadership   *leadership         // nil unless we lead
	vigil        *vigil              // nil unless we have followed since we last led
	haste        haste
	lastSave     time.Duration // how long it took
	snapshotting bool

	cleared   bool // see mayBeTwin
	outdated  bool
	electable logEnd   // we help elect no log that ends before this: see pardon
	resumedAt uint64   // the last index that the store held at our start
	former    []Member // the roster from before our renewal: where else to look for the cluster

	fatal   error // set by a call that cannot go on
	stopped bool
}

func newDriver(q *Quorum, store Storage, applier *applier, stored Head) *driver {
	self := q.self
	self.RaftID, self.Started, self.Saves = stored.RaftID, stored.Saves, stored.Saves
	q.witness.reset(stored.Seen)
	return &driver{
		Quorum:    q,
		self:      self,
		resumedAt: stored.LastIndex,
		store:     store,
		applier:   applier,
		config:    &pb.ConfState{},
		contacts:  make(map[uint64]*contact),
	}
}

// restart builds Raft anew from what is stored.
func (d *driver) restart(stored Contents) (err error) {
	d.head = stored.Head
	d.log = &raftLog{MemoryStorage: raft.NewMemoryStorage()}
	if stored.Snapshot != nil {
		if err := d.install(stored.Snapshot); err != nil {
			return err
		}
	}
	if err := d.log.Append(stored.Entries); err != nil {
		return err
	}
	if err := d.log.SetHardState(&pb.HardState{Term: new(d.head.Term), Vote: new(d.head.Vote), Commit: new(d.head.Commit)}); err != nil {
		return err
	}
	d.raft, err = raft.NewRawNode(&raft.Config{
		ID:                        d.self.RaftID,
		ElectionTick:              ticksPerElection,
		HeartbeatTick:             1,
		Storage:                   d.log,
		MaxSizePerMsg:             maxAppendBytes,
		MaxInflightMsgs:           maxInflightAppends,
		CheckQuorum:               true,
		PreVote:                   true,
		StepDownOnRemoval:         true,
		DisableProposalForwarding: true,
		Logger:                    newRaftLogger(d.logger),
	})
	return err
}

func (d *driver) run(ctx context.Context) error {
	defer func() {
		d.stopped = true
		d.publish()
		d.endLeadership()
	}()
	if err := contain(func() error { return d.loop(ctx) }); err != nil {
		return fmt.Errorf("%s: %w", d.store, err)
	}
	return nil
}

func (d *driver) loop(ctx context.Context) error {
	ticker := time.NewTicker(d.settings.ElectionTimeout / ticksPerElection)
	defer ticker.Stop()
	// The stored log may change who votes, so it is replayed before an election.
	if err := d.settle(); err != nil {
		return err
	}
	close(d.replayed)
	d.hurry()
	for {
		if err := d.settle(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			d.tick()
		case <-d.haste.due:
			d.campaignEarly()
		case p := <-d.openProposals():
			d.propose(p)
		case f := <-d.calls:
			f(d)
		}
		d.drain()
	}
}

// drain takes the work that is waiting already, so that it shares one sync.
func (d *driver) drain() {
	for i := 0; i < maxQueuedCalls && d.fatal == nil; i++ {
		select {
		case p := <-d.openProposals():
			d.propose(p)
		case f := <-d.calls:
			f(d)
		default:
			return
		}
	}
}

// settle does all that Raft asks for, and whatever follows from that.
func (d *driver) settle() error {
	for d.fatal == nil {
		d.changeMembership()
		if !d.raft.HasReady() {
			d.considerSnapshot()
			d.watchLeader()
			d.publish()
			return d.checkRole()
		}
		if err := d.handleReady(d.raft.Ready()); err != nil {
			return err
		}
		d.followRole()
	}
	return d.fatal
}

func (d *driver) handleReady(ready raft.Ready) error {
	if err := d.persist(ready); err != nil {
		return err
	}
	if err := d.commit(ready.CommittedEntries); err != nil {
		return err
	}
	for _, message := range ready.Messages {
		d.send(message)
	}
	d.raft.Advance(ready)
	return nil
}

func (d *driver) persist(ready raft.Ready) error {
	if state := ready.HardState; !raft.IsEmptyHardState(state) {
		d.head.Term, d.head.Vote, d.head.Commit = state.GetTerm(), state.GetVote(), state.GetCommit()
	}
	update := Update{Entries: ready.Entries}
	if !raft.IsEmptySnap(ready.Snapshot) {
		if err := d.install(ready.Snapshot); err != nil {
			return err
		}
		update.Snapshot = ready.Snapshot
	}
	if err := d.log.Append(ready.Entries); err != nil {
		return err
	}
	if d.leadership != nil {
		d.leadership.unsaved = 0
	}
	// A commit index can be learned again, so it is not worth a sync of its
	// own, unless forgetting it would bring back former voters.
	if ready.MustSync || update.Snapshot != nil || slices.ContainsFunc(ready.CommittedEntries, changesMembership) {
		return d.save(update)
	}
	return nil
}

// save makes update durable, with the current head. The log holds it already.
func (d *driver) save(update Update) error {
	d.head.SnapshotIndex, d.head.LastIndex = d.log.snapshotIndex, d.log.lastIndex()
	if !d.outdated {
		d.head.Saves++
	}
	update.Head = d.head
	update.Head.Seen = d.witness.all()
	defer d.pulse()()
	defer func(began time.Time) { d.lastSave = time.Since(began) }(time.Now())
	if err := d.store.Save(update); err != nil {
		return err
	}
	d.self.Saves = d.head.Saves
	d.publishStanding()
	return nil
}

// commit hands entries to the applier. Membership changes take effect here, so
// that a slow state machine holds up no election.
func (d *driver) commit(entries []*pb.Entry) error {
	for _, entry := range entries {
		task := task{index: entry.GetIndex(), waiter: d.takeProposal(entry)}
		if changesMembership(entry) {
			if err := d.applyMembership(entry); err != nil {
				return fmt.Errorf("entry %d: %w", entry.GetIndex(), err)
			}
		} else if len(entry.GetData()) > 0 {
			task.data = entry.GetData()
		}
		if d.leads() && entry.GetTerm() == d.leadership.term {
			d.milestone.reach(entry.GetTerm(), entry.GetIndex())
			d.ownCommit.Store(&milestone{term: entry.GetTerm(), index: entry.GetIndex()})
		}
		d.committed = entry.GetIndex()
		d.applier.add(task)
	}
	return nil
}
