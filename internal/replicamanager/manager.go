package replicamanager

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/internal/fetcher"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/purgatory"
	"highwater/internal/quota"
	"highwater/internal/record"
	"highwater/internal/wait"
	"highwater/internal/watch"
)

// Settings are a broker's settings for its replicas.
type Settings struct {
	NodeID              int32
	InterBrokerListener string
	MaxLag              time.Duration     // replica.lag.time.max.ms
	CheckpointInterval  time.Duration     // replica.high.watermark.checkpoint.interval.ms
	TopicDefaults       map[string]string // by topic-level name
	Rates               map[string]int64  // the static throttles, by topicconfig.RateKeys
	PerPartitionMetrics bool
}

// Parts are what a Manager works with.
type Parts struct {
	Dirs   *dirs.Manager
	Images *watch.Value[*metadata.Image]
	// BrokerEpoch returns NoBrokerEpoch until the image holds our registration.
	BrokerEpoch func() int64
	Controller  Controller
	Registrar   Controller // hears where replicas are, on a line of its own; may be nil
	NewFetchers func(fetcher.Cluster) Fetchers
	NewMover    func(*quota.Bucket, fetcher.FinishMove) Mover // nil for fetcher.NewMover
	Selector    Selector                                      // nil sends every consumer to the leader
	Logger      *zap.Logger
	Metrics     prometheus.Registerer
}

// Fetchers replicate the partitions that this broker follows. See fetcher.Manager.
type Fetchers interface {
	Follow(p *partition.Partition, leader int32, epoch kafka.LeaderEpoch)
	Unfollow(p *partition.Partition)
	Commit()
	Close()
}

// RoleListener hears of leaderships, in order. It must not block.
type RoleListener interface {
	// Won is called at each leader epoch in which this broker leads.
	Won(name kafka.TopicPartition, epoch kafka.LeaderEpoch)
	// Lost is called when it leads no more.
	Lost(name kafka.TopicPartition)
}

// Manager is the replica manager of one broker.
type Manager struct {
	Parts
	settings  Settings
	host      *partition.Host
	hosted    hosted
	produces  *purgatory.Purgatory
	fetches   *purgatory.Purgatory
	deletions *purgatory.Purgatory
	elections *purgatory.Purgatory
	newImages purgatory.Key
	isr       *isrSender
	throttles *throttles
	fitness   *fitness
	zstd      record.ZstdPool
	stopping  atomic.Bool

	placements wait.Signal // wakes reportPlacements
	repairNews wait.Signal // wakes runRepairs
	repaired   atomic.Int64

	verifier    Verifier
	markerSinks map[string]MarkerSink // by topic

	lifetime   context.Context
	stopTasks  context.CancelFunc
	tasks      sync.WaitGroup
	background sync.WaitGroup // see onDisk

	// changes lets one order or image apply at a time, and guards what follows.
	changes         iolock.Mutex
	applied         *metadata.Image // nil until the stored logs have been sorted out
	controllerEpoch int32
	fetchers        Fetchers
	mover           Mover
	moves           map[kafka.TopicPartition]*partition.Move
	repairs         map[kafka.TopicPartition]*repair
	cramped         map[kafka.TopicPartition]bool // their repairs wait for room
	backlogs        map[kafka.TopicPartition]*backlog
	listeners       []RoleListener
	closed          bool
}

// New returns a Manager that hosts nothing until its first image.
func New(settings Settings, parts Parts) *Manager {
	limits := new(throttles)
	view := clusterView{
		images: parts.Images, listener: settings.InterBrokerListener, epoch: parts.BrokerEpoch,
		dirs: parts.Dirs, self: settings.NodeID, throttle: &limits.follower,
	}
	m := &Manager{
		Parts:      parts,
		settings:   settings,
		hosted:     hosted{topics: map[string]*topic{}},
		produces:   purgatory.New(),
		fetches:    purgatory.New(),
		deletions:  purgatory.New(),
		elections:  purgatory.New(),
		isr:        newISRSender(settings.NodeID, parts),
		throttles:  limits,
		fitness:    newFitness(),
		placements: wait.NewSignal(),
		repairNews: wait.NewSignal(),
		repairs:    map[kafka.TopicPartition]*repair{},
		backlogs:   map[kafka.TopicPartition]*backlog{},
		changes:    iolock.New(),
		fetchers:   parts.NewFetchers(view),
	}
	m.startMover()
	m.host = &partition.Host{
		NodeID:   settings.NodeID,
		MaxLag:   settings.MaxLag,
		Eligible: view.eligible,
		Offline:  view.offline,
		Propose:  m.isr.enqueue,
		Logger:   parts.Logger,
	}
	parts.Metrics.MustRegister(m.collector())

	ctx, stop := context.WithCancel(context.Background())
	m.lifetime, m.stopTasks = ctx, stop
	m.tasks.Go(func() { m.watchDisks(ctx) })
	m.tasks.Go(func() { m.isr.run(ctx) })
	firstFault := m.Dirs.NextFault()
	m.tasks.Go(func() { m.watchFaults(ctx, firstFault) })
	m.tasks.Go(func() { m.runRepairs(ctx) })
	if m.Registrar != nil {
		m.tasks.Go(func() { m.reportPlacements(ctx) })
	}
	m.tasks.Go(func() { wait.Every(ctx, min(settings.MaxLag/2, maxISRReviewInterval), m.reviewISRs) })
	m.tasks.Go(func() { wait.Every(ctx, settings.CheckpointInterval, m.checkpoint) })
	return m
}

// maxISRReviewInterval bounds how long past its limit a follower stays in the ISR.
const maxISRReviewInterval = time.Second

// Listen adds a listener. Call it before the first order can arrive.
func (m *Manager) Listen(listener RoleListener) {
	m.changes.Lock()
	defer m.changes.Unlock()
	m.listeners = append(m.listeners, listener)
}

// BeginShutdown keeps the leaderships that are now handed over from starting fetchers.
func (m *Manager) BeginShutdown() { m.stopping.Store(true) }

// Close stops replicating, ends everything that waits and checkpoints the high
// watermarks. No goroutine survives it. The logs stay open.
func (m *Manager) Close() {
	m.stopTasks()
	m.tasks.Wait()

	m.changes.Lock()
	m.closed = true
	m.accountForLogs()
	m.fetchers.Close()
	m.mover.Close()
	for _, r := range m.hosted.all() {
		m.resign(r)
	}
	m.changes.Unlock()
	m.background.Wait()

	m.produces.Close()
	m.fetches.Close()
	m.deletions.Close()
	m.elections.Close()
	m.host.Wait()
	if m.Selector != nil {
		m.Selector.Close()
	}
	m.checkpoint()
	m.Metrics.Unregister(m.collector())
}

func (m *Manager) reconsiderAll() {
	for _, r := range m.hosted.all() {
		r.Reconsider()
	}
}

func (m *Manager) checkpoint() {
	// Until the first image the directories may still be loading.
	if !m.hosted.isOpen() {
		return
	}
	if err := m.Dirs.CheckpointHighWatermarks(); err != nil {
		m.Logger.Error("cannot checkpoint high watermarks", zap.Error(err))
	}
}
