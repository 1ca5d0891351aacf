package group

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
)

// groupState is a group's state, as clients read it.
type groupState string

const (
	stateEmpty       groupState = "Empty"
	stateStable      groupState = "Stable"
	stateDead        groupState = "Dead"
	statePreparing   groupState = "PreparingRebalance"  // classic: members are joining
	stateCompleting  groupState = "CompletingRebalance" // classic: the leader is assigning
	stateAssigning   groupState = "Assigning"           // consumer: the target is out of date
	stateReconciling groupState = "Reconciling"         // consumer: members are moving to the target
)

// classicGroup is a group whose members agree on each generation through
// JoinGroup and SyncGroup. It runs ahead of its record, which holds only the
// last generation that settled: a rebalance that a failover interrupts starts
// again from there.
type classicGroup struct {
	shard *shard
	id    string

	state        groupState
	stateSince   int64 // in Unix milliseconds, or -1
	generation   int32
	protocolType string
	protocol     *string
	leader       string

	members       map[string]*classicMember
	instances     map[string]*classicMember // the static members
	support       protocolSupport
	pending       map[string]struct{} // ids given out, whose owners have yet to join with them
	pendingWeight int64

	joining  int  // how many members wait for a JoinGroup reply
	delaying bool // the first rebalance is waiting for more members
	grew     bool // one has come during the current delay
}

type classicMember struct {
	id               string
	instanceID       *string
	caller           Caller
	sessionTimeout   time.Duration
	rebalanceTimeout time.Duration
	protocols        []schema.ClassicProtocol // by preference
	assignment       []byte

	isNew    bool // it has been in no generation yet
	owesSync bool // it has yet to ask for this generation's assignment
	join     waiter[kmsg.JoinGroupResponse]
	sync     waiter[kmsg.SyncGroupResponse]
}

func newClassicGroup(sh *shard, id string) *classicGroup {
	return &classicGroup{
		shard: sh, id: id, state: stateEmpty, stateSince: -1,
		members:   map[string]*classicMember{},
		instances: map[string]*classicMember{},
		support:   protocolSupport{},
		pending:   map[string]struct{}{},
	}
}

func (g *classicGroup) empty() bool { return g.state == stateEmpty }

func (g *classicGroup) enter(s *coordinator.Step, state groupState) {
	g.state, g.stateSince = state, s.Now.UnixMilli()
}

func (g *classicGroup) sortedMembers() []*classicMember { return sortedValues(g.members) }

func sortedValues[V any](byID map[string]V) []V {
	values := make([]V, 0, len(byID))
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		values = append(values, byID[id])
	}
	return values
}

// member returns the member that a request comes from.
func (g *classicGroup) member(id string, instanceID *string) (*classicMember, error) {
	if instanceID != nil {
		holder := g.instances[*instanceID]
		if holder == nil {
			return nil, kerr.UnknownMemberID
		}
		if holder.id != id {
			return nil, kerr.FencedInstanceID
		}
	}
	if m := g.members[id]; m != nil {
		return m, nil
	}
	return nil, kerr.UnknownMemberID
}

// currentMember is member for a request that names a generation.
func (g *classicGroup) currentMember(id string, instanceID *string, generation int32) (*classicMember, error) {
	m, err := g.member(id, instanceID)
	if err == nil && generation != g.generation {
		return nil, kerr.IllegalGeneration
	}
	return m, err
}

func (g *classicGroup) add(m *classicMember) {
	g.members[m.id] = m
	if m.instanceID != nil {
		g.instances[*m.instanceID] = m
	}
	g.support.add(m.protocols, 1)
}

// remove takes m out, and leaves the rebalance to the caller.
func (g *classicGroup) remove(s *coordinator.Step, m *classicMember) {
	g.answerJoin(m, joinFailure("", kerr.UnknownMemberID))
	m.answerSync(syncFailure(kerr.UnknownMemberID))
	s.Cancel(sessionTimer{m})
	delete(g.members, m.id)
	if m.instanceID != nil {
		delete(g.instances, *m.instanceID)
	}
	g.support.add(m.protocols, -1)
	if g.leader == m.id {
		g.leader = ""
	}
}

func (g *classicGroup) answerJoin(m *classicMember, reply *kmsg.JoinGroupResponse) {
	if m.join != nil {
		m.join <- reply
		m.join = nil
		g.joining--
	}
}

func (m *classicMember) answerSync(reply *kmsg.SyncGroupResponse) {
	if m.sync != nil {
		m.sync <- reply
		m.sync = nil
	}
}

func (g *classicGroup) failWaiters(err error) {
	for _, m := range g.members {
		g.answerJoin(m, joinFailure(m.id, err))
		m.answerSync(syncFailure(err))
	}
}

// retire ends what is under way in a group that has been deleted or converted.
func (g *classicGroup) retire(s *coordinator.Step) {
	g.failWaiters(kerr.RebalanceInProgress)
	s.Cancel(rebalanceTimer{g})
	for _, m := range g.members {
		s.Cancel(sessionTimer{m})
	}
	for id := range g.pending {
		g.dropPending(s, id)
	}
}

// resume starts the timers of a group that was built from its record. A
// record with members and no leader asks for a rebalance.
func (g *classicGroup) resume(s *coordinator.Step) {
	for _, m := range g.members {
		g.keepAlive(s, m)
	}
	if len(g.members) > g.shard.settings.MaxSize {
		g.rebalance(s, "the group is larger than group.max.size")
	} else if len(g.members) > 0 && g.leader == "" {
		g.rebalance(s, "the group has no leader")
	}
}
