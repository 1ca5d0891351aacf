package quorum

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
)

// campaignStagger separates the early campaigns of different voters by about
// the time that an election takes, so that they rarely split the vote.
const campaignStagger = 10 * time.Millisecond

// haste schedules campaigns ahead of Raft's election timeout, for when there
// is reason to think that nobody leads. If somebody does, the others refuse the
// pre-vote and nothing is disturbed.
type haste struct {
	due   <-chan time.Time // nil when there is no hurry
	pause time.Duration
	term  uint64 // when the pause began
}

// hurry starts campaigning, in turn with the other voters, until one leads.
func (d *driver) hurry() {
	voters := slices.DeleteFunc(slices.Sorted(slices.Values(d.config.GetVoters())), d.isGone)
	rank := slices.Index(voters, d.self.RaftID)
	if rank < 0 || d.mayBeTwin() {
		return
	}
	d.haste = haste{
		due:   time.After(time.Duration(rank) * campaignStagger),
		pause: time.Duration(len(voters)) * campaignStagger,
		term:  d.raft.BasicStatus().GetTerm(),
	}
}

func (d *driver) campaignEarly() {
	state := d.raft.BasicStatus()
	if state.Lead != raft.None || d.haste.pause > max(d.settings.ElectionTimeout, defaultElectionTimeout) {
		d.haste = haste{}
		return
	}
	// A new term means that an election is under way: it gets a pause to
	// finish, and time for the others' disks to be as slow as ours.
	wait := d.haste.pause
	if state.GetTerm() == d.haste.term {
		_ = d.raft.Campaign()
	} else {
		wait += 2 * d.lastSave
	}
	d.haste = haste{due: time.After(wait), pause: d.haste.pause * 3 / 2, term: state.GetTerm()}
}

func (d *driver) tick() {
	if d.mayBeTwin() {
		return
	}
	d.raft.Tick()
	d.noteCaughtUp()
	// A voter forgets a silent leader by campaigning. A learner has to be told.
	self, _ := d.roster.member(d.self.RaftID)
	leader := d.contacts[d.raft.BasicStatus().Lead]
	if !self.Voter && leader != nil && time.Since(leader.lastMessage) > d.settings.ElectionTimeout {
		_ = d.raft.ForgetLeader()
	}
}
