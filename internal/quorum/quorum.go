package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/watch"
)

const (
	defaultElectionTimeout = time.Second
	minElectionTimeout     = 10 * time.Millisecond
	defaultSnapshotEvery   = 10_000

	// maxQueuedCalls bounds the work that waits for the driver. Beyond it,
	// whoever brings more waits too.
	maxQueuedCalls = 256
)

var errStopped = errors.New("the quorum has stopped on this node")

// StateMachine is what the log builds. It is called from one goroutine, which
// may be stalled without stopping Raft's heartbeats. An error stops the node.
type StateMachine interface {
	// Apply receives every committed index in order. data is nil for Raft's
	// own entries, and must not be changed.
	Apply(index uint64, data []byte) error
	// Snapshot encodes everything applied.
	Snapshot() ([]byte, error)
	// Restore replaces the state. An empty snapshot is the empty state.
	Restore(index uint64, snapshot []byte) error
}

// Seed is a node listed as a voter or as a bootstrap server.
type Seed struct {
	NodeID  int32 // -1 for a bootstrap server, whose id is unknown until asked
	Address string
}

// Settings describe this node, and where it looks for the others.
type Settings struct {
	NodeID             int32
	IsController       bool
	Endpoint           peer.Endpoint // where other nodes reach this one
	Directory          kafka.UUID    // the id of the directory that holds the store
	ControllerListener string        // the listener at the seeds' addresses
	Seeds              []Seed
	Knows              format.Level // the latest level of this build; 0 means format.Latest

	ClusterID string // wanted or stored; "" accepts any
	WasMember bool   // the log directories name a cluster: never found a new one

	ElectionTimeout time.Duration // 0 means one second
	SnapshotEvery   uint64        // entries between snapshots; 0 means 10,000
}

// Quorum is this node's part in the replicated log.
type Quorum struct {
	settings     Settings
	self         sender // as it started: its Raft id may change, so see introduce
	storeName    string
	storedCommit uint64
	damage       error // what kept the store from loading; it is set aside once we find our cluster
	dial         peer.Dialer
	logger       *zap.Logger

	status     *watch.Value[Status]
	controller *watch.Value[peer.Endpoint]
	calls      chan func(*driver)
	proposals  chan *proposal
	replayed   chan struct{} // closed once the status shows the roster that is stored
	assembler  assembler
	witness    witness
	standing   atomic.Pointer[standing]
	ownCommit  atomic.Pointer[milestone] // the latest entry that we committed as its leader
	figures    figures

	ctx     context.Context // ends on Close and on failure
	stop    context.CancelFunc
	failed  chan error
	workers sync.WaitGroup
	close   func() error
}

// Start loads store and takes part in the quorum, without waiting for other
// nodes. It owns store from now on, and closes it if it returns an error.
func Start(s Settings, store Storage, sm StateMachine, dial peer.Dialer, logger *zap.Logger) (*Quorum, error) {
	s.ElectionTimeout = max(cmp.Or(s.ElectionTimeout, defaultElectionTimeout), minElectionTimeout)
	s.SnapshotEvery = cmp.Or(s.SnapshotEvery, defaultSnapshotEvery)
	s.Knows = cmp.Or(s.Knows, format.Latest)
	stored, err := load(store, s)
	var damage error
	switch damaged := errors.Is(err, ErrDamaged); {
	case damaged && s.listsOnlyItself():
		return nil, errors.Join(irreplaceableError(err), store.Close())
	case damaged:
		logger.Warn("the Raft state will be fetched anew from the other voters", zap.Error(err))
		damage, s.WasMember, stored.Head = err, true, Head{NodeID: s.NodeID, RaftID: randomID()}
	case err != nil:
		return nil, errors.Join(err, store.Close())
	}
	q := &Quorum{
		storeName:    store.String(),
		storedCommit: stored.Head.Commit,
		damage:       damage,
		settings:     s,
		self: sender{
			NodeID: s.NodeID, RaftID: stored.Head.RaftID, Instance: randomID(),
			Endpoint: s.Endpoint, Directory: s.Directory, IsController: s.IsController, Knows: s.Knows,
		},
		dial:       dial,
		logger:     logger,
		status:     watch.New(Status{ClusterID: stored.Head.ClusterID, Leader: kafka.NoNode}),
		controller: watch.New(peer.Endpoint{}),
		calls:      make(chan func(*driver), maxQueuedCalls),
		proposals:  make(chan *proposal),
		replayed:   make(chan struct{}),
		failed:     make(chan error, 1),
	}
	d := newDriver(q, store, newApplier(q, sm), stored.Head)
	if err := contain(func() error { return d.restart(stored) }); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", store, err), store.Close())
	}
	d.publishStanding()
	d.publish()
	q.ctx, q.stop = context.WithCancel(context.Background())
	q.close = sync.OnceValue(func() error {
		q.stop()
		q.workers.Wait()
		return store.Close()
	})
	q.spawn(d.run)
	q.spawn(d.applier.run)
	q.spawn(q.seek)
	q.spawn(q.followList)
	return q, nil
}

// StoredCommit returns the index up to which the state machine is rebuilt from
// this node's own store, with no help from others.
func (q *Quorum) StoredCommit() uint64 { return q.storedCommit }

// load reads the store and checks that it is this node's.
func load(store Storage, s Settings) (Contents, error) {
	stored, err := store.Load()
	switch head := stored.Head; {
	case err != nil:
		return Contents{}, err
	case head.ClusterID == "":
		stored.Head = Head{NodeID: s.NodeID, RaftID: randomID()}
	case head.NodeID != s.NodeID:
		return Contents{}, fmt.Errorf("%s belongs to node %d, but node.id is %d", store, head.NodeID, s.NodeID)
	case s.ClusterID != "" && head.ClusterID != s.ClusterID:
		return Contents{}, fmt.Errorf("%s belongs to cluster %s, but this node, by its settings or its meta.properties, to cluster %s", store, head.ClusterID, s.ClusterID)
	}
	return stored, nil
}

// Raft reserves zero and the greatest values.
const maxRaftID = 1<<63 - 1

func randomID() uint64 { return 1 + rand.Uint64N(maxRaftID) }

func validRaftID(id uint64) bool { return id >= 1 && id <= maxRaftID }

// Status follows what this node knows of the quorum.
func (q *Quorum) Status() *watch.Value[Status] { return q.status }

// Controller follows the leader's endpoint, which is zero while unknown. It is
// stored only when it changes.
func (q *Quorum) Controller() *watch.Value[peer.Endpoint] { return q.controller }

// Failed delivers the error that made this node leave the quorum for good.
func (q *Quorum) Failed() <-chan error { return q.failed }

// Close stops taking part, waits for the state machine, and closes the store.
func (q *Quorum) Close() error { return q.close() }
