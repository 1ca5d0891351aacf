package controller

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/internal/auth/users"
	"highwater/internal/format"
	"highwater/internal/liveconfig"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/watch"
)

// Settings configures a controller.
type Settings struct {
	NodeID         int32
	SessionTimeout time.Duration
	// LeaderBalanceInterval is how often preferred leaders are restored; 0 for never.
	LeaderBalanceInterval time.Duration

	DefaultPartitions        int32 // num.partitions
	DefaultReplicationFactor int16 // default.replication.factor
	DeleteTopicEnable        bool
	// MaxPartitions bounds the cluster and MaxTopicPartitions one topic, unless 0.
	MaxPartitions, MaxTopicPartitions int
	// TopicDefaults holds this node's static defaults, by topic-level name.
	TopicDefaults map[string]string
	// Static is what this node was started with, to describe and check settings by.
	Static liveconfig.Node
	// InitialUsers are stored if the cluster never had a user.
	InitialUsers users.Initial
}

// Quorum is the controller's view of Raft.
type Quorum interface {
	Status() *watch.Value[quorum.Status]
	Propose(ctx context.Context, term uint64, data []byte) (index uint64, err error)
	Forget(ctx context.Context, nodeID int32) error
	RaiseLevel(ctx context.Context, level format.Level) error
}

// Controller acts while its node is the active Raft leader, and otherwise
// answers NOT_CONTROLLER.
type Controller struct {
	settings Settings
	quorum   Quorum
	store    *metadata.Store
	dial     peer.Dialer
	logger   *zap.Logger

	current    *watch.Value[*tenure] // nil while not active
	unregister func()
	stop       context.CancelFunc
	stopped    chan struct{}

	lossyElections atomic.Int64
}

// Start returns a controller that follows q's status in the background.
func Start(s Settings, q Quorum, store *metadata.Store, dial peer.Dialer, logger *zap.Logger, registerer prometheus.Registerer) *Controller {
	ctx, stop := context.WithCancel(context.Background())
	c := &Controller{
		settings: s, quorum: q, store: store, dial: dial, logger: logger,
		current: watch.New[*tenure](nil), stop: stop, stopped: make(chan struct{}),
	}
	c.unregister = c.registerMetrics(registerer)
	go c.followLeadership(ctx)
	return c
}

// Close ends the controller's work and waits for its goroutines.
func (c *Controller) Close() {
	c.stop()
	<-c.stopped
	c.unregister()
}

func (c *Controller) followLeadership(ctx context.Context) {
	defer close(c.stopped)
	for ctx.Err() == nil {
		won, err := c.quorum.Status().Await(ctx, func(s quorum.Status) bool { return s.Active })
		if err != nil {
			return
		}
		c.logger.Info("this node is now the controller", zap.Uint64("controller_epoch", won.Term))
		t := c.beginTenure(ctx, won)
		c.current.Store(t)
		_, _ = c.quorum.Status().Await(ctx, func(s quorum.Status) bool { return !s.Active || s.Term != won.Term })
		c.current.Store(nil)
		t.end()
		c.logger.Info("this node is no longer the controller", zap.Uint64("controller_epoch", won.Term))
	}
}
