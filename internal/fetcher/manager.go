// Package fetcher keeps followers up to date with their leaders, and future
// replicas with their current ones.
//
// A few ReplicaFetcher goroutines per source broker and log directory each serve many
// partitions over one connection. A partition that fails is set aside and retried while
// the others go on. Safety does not depend on stopping a fetcher in time: the
// partition drops any reply that belongs to an earlier role.
package fetcher

import (
	"context"
	"hash/crc32"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/quota"
)

// Settings tune every fetcher of a broker.
type Settings struct {
	NodeID            int32
	FetchersPerBroker int
	MaxWait           time.Duration
	MinBytes          int32
	MaxBytes          int32 // per reply
	PartitionMaxBytes int32
	Backoff           time.Duration // the longest pause before a retry
	Timeout           time.Duration // for a reply, beyond MaxWait
}

// Cluster is what fetchers ask of their broker.
type Cluster interface {
	// Endpoint returns where a broker serves its followers, if that is known.
	Endpoint(node int32) (peer.Endpoint, bool)
	// BrokerEpoch returns this broker's epoch, or NoBrokerEpoch once it is replaced.
	BrokerEpoch() int64
	// Throttle returns the bucket that fetching for p is charged to now, or nil.
	Throttle(p *partition.Partition) *quota.Bucket
	// CheckpointStarts makes the starts of a directory's logs durable. Only it may block.
	CheckpointStarts(dir string) error
}

// Manager spreads partitions over fetchers. Only one goroutine at a time may
// call it, and its changes take effect at Commit.
type Manager struct {
	settings Settings
	cluster  Cluster
	dial     peer.Dialer
	logger   *zap.Logger

	fetchers map[slot]*replicaFetcher
	assigned map[*partition.Partition]*replicaFetcher
	running  sync.WaitGroup
}

// slot is one fetcher's place among those for a leader.
type slot struct {
	leader int32
	index  int
	dir    string // so that a disk that hangs holds up no other
}

// NewManager returns a Manager with nothing to fetch.
func NewManager(settings Settings, cluster Cluster, dial peer.Dialer, logger *zap.Logger) *Manager {
	return &Manager{
		settings: settings,
		cluster:  cluster,
		dial:     dial,
		logger:   logger,
		fetchers: map[slot]*replicaFetcher{},
		assigned: map[*partition.Partition]*replicaFetcher{},
	}
}

// Follow has p fetch from the leader of epoch, in place of any earlier one.
func (m *Manager) Follow(p *partition.Partition, leader int32, epoch kafka.LeaderEpoch) {
	m.Unfollow(p)
	name := p.Name()
	hash := crc32.ChecksumIEEE([]byte(name.Topic)) + uint32(name.Partition)
	at := slot{leader: leader, index: int(hash % uint32(m.settings.FetchersPerBroker)), dir: filepath.Dir(p.Log().Path())}
	f := m.fetchers[at]
	if f == nil {
		f = m.start(at)
	}
	f.assign(p, epoch)
	m.assigned[p] = f
}

// Unfollow stops fetching for p.
func (m *Manager) Unfollow(p *partition.Partition) {
	if f := m.assigned[p]; f != nil {
		f.unassign(p)
		delete(m.assigned, p)
	}
}

// Commit stops idle fetchers, and has the others take up their new partitions
// and their leaders' new addresses at once.
func (m *Manager) Commit() {
	for at, f := range m.fetchers {
		if !f.refresh() {
			f.stop()
			delete(m.fetchers, at)
		}
	}
}

// Close stops every fetcher and waits for it.
func (m *Manager) Close() {
	for _, f := range m.fetchers {
		f.stop()
	}
	clear(m.fetchers)
	clear(m.assigned)
	m.running.Wait()
}

func (m *Manager) start(at slot) *replicaFetcher {
	ctx, stop := context.WithCancel(context.Background())
	logger := m.logger.With(zap.Int32("leader", at.leader), zap.Int("fetcher", at.index))
	f := newReplicaFetcher(newLeaderLink(m.settings, m.cluster, m.dial, at), m.settings, logger, stop)
	m.fetchers[at] = f
	m.running.Go(func() { f.run(ctx) })
	return f
}
