// Package node wires, starts and stops one node. It is the only package that
// knows all the others, and it keeps no global state, so that several nodes fit
// in one process.
package node

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/console"
	"highwater/internal/console/page"
	"highwater/internal/controller"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/lifecycle"
	"highwater/internal/logging"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/server"
	"highwater/internal/server/api"
)

// maxHandOver leaves time to sync before an orchestrator's patience, usually
// 30 s, runs out.
const maxHandOver = 12 * time.Second

// Node is a broker, a controller, or both.
type Node struct {
	cfg      *config.Config
	env      Env
	security *security
	own      map[peer.Endpoint]*ownListener

	limits     allowances
	dirs       *dirs.Manager
	images     *metadata.Store
	users      *scramUsers
	quorum     *quorum.Quorum
	controller *controller.Controller // nil without the role
	broker     *broker                // nil without the role
	router     *api.Router
	server     *server.Server
	console    *console.Server // nil without an HTTP address
	page       *page.Page      // likewise

	joining  iolock.Mutex // keeps a broker from starting while the node stops
	serving  chan struct{}
	failed   chan error
	stopping atomic.Bool
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
	stop     func() error

	aclsLoaded atomic.Bool
}

// Start binds the node's addresses, claims its directories and returns.
// Recovery and joining the cluster go on in the background. A refused start
// changes no file.
func Start(cfg *config.Config, env Env) (*Node, error) {
	security, err := loadSecurity(cfg)
	if err != nil {
		return nil, err
	}
	scram, err := loadUsers(cfg)
	if err != nil {
		return nil, err
	}
	limits, err := serverSettings(cfg, env.Limits)
	if err != nil {
		return nil, err
	}
	env = env.withLevels(cfg)
	n := &Node{
		cfg: cfg, env: env, images: metadata.NewStore(), security: security, users: scram,
		joining: iolock.New(), serving: make(chan struct{}), failed: make(chan error, 1),
	}
	if security.realms, err = loadRealms(cfg, n.usersOf); err != nil {
		return nil, err
	}
	bound, err := bind(cfg, env, security)
	if err != nil {
		return nil, err
	}
	n.own, n.env.Dial = ownListeners(cfg, bound), n.secureDialer(env.Dial)
	n.limits = newAllowances(cfg, env.Limits, n.env.Logger)
	if err := n.openStorage(); err != nil {
		bound.close()
		return nil, err
	}
	if cfg.IsController() {
		settings := controllerSettings(cfg)
		settings.InitialUsers = scram.initial
		n.controller = controller.Start(settings, n.quorum, n.images, n.env.Dial, n.logger(logging.Controller), env.Registry)
	}
	if cfg.IsBroker() {
		n.broker = n.newBroker()
	}
	n.serve(bound, limits)

	ctx, cancel := context.WithCancel(context.Background())
	n.cancel, n.stop = cancel, sync.OnceValue(n.shutDown)
	n.tasks.Go(func() { n.watchForFailure(ctx) })
	n.tasks.Go(func() { n.resignWhileHung(ctx) })
	n.tasks.Go(func() { n.renewStores(ctx) })
	n.tasks.Go(func() { n.releaseLogins(ctx) })
	n.tasks.Go(func() {
		if err := n.comeUp(ctx); err != nil && ctx.Err() == nil {
			n.fail(err)
		}
	})
	return n, nil
}

func (n *Node) openStorage() (err error) {
	if n.dirs, err = dirs.Claim(n.env.FS, dirsSettings(n.cfg, n.limits), n.logger(logging.Storage)); err != nil {
		return err
	}
	store, err := n.env.OpenRaft(n.dirs.RaftDir())
	if err == nil {
		settings := quorumSettings(n.cfg, n.dirs.ClusterID(), n.dirs.MetadataDirID())
		n.quorum, err = quorum.Start(settings, watchedStore{store, n}, n.images, n.env.Dial, n.logger(logging.Quorum))
	}
	if err != nil {
		_ = n.dirs.Close(kafka.NoBrokerEpoch) // Nothing was loaded, so this only unlocks.
	}
	return err
}

func (n *Node) serve(bound *sockets, limits server.Settings) {
	services := api.Services{
		Settings: apiSettings(n.cfg), Images: n.images, Quorum: n.quorum, Controller: n.controller, Dial: n.env.Dial, Logger: n.logger(logging.Server),
	}
	services.Health, services.Audit, services.Levels = n.health, n.logger(logging.Audit), n.env.Levels
	services.Authorizer = n.authorizer()
	if n.broker != nil {
		services.Replicas, services.Lifecycle, services.Groups = n.broker.replicas, n.broker.lifecycle, n.broker.groups
		services.Transactions, services.ProducerIDs = n.broker.transactions, n.broker.producerIDs
		services.Traffic = n.broker.traffic
	}
	n.router = api.New(services)
	n.server = server.New(limits, n.router, n.logger(logging.Server))
	n.registerMetrics()
	for _, l := range bound.kafka {
		n.server.Serve(l.socket, withLimits(n.cfg, l.info))
	}
	for _, l := range n.own {
		n.server.Serve(l, l.info)
	}
	if bound.http != nil {
		n.startConsole(bound)
	}
	logListeners(n.cfg, n.env.Logger)
	n.env.Logger.Info("limits", zap.Int("connections", limits.Connections.Total), zap.Int("perAddress", limits.Connections.PerAddress),
		zap.Int64("requestBytes", limits.QueuedRequestBytes), zap.Int64("heapBytes", n.env.Limits.HeapBytes))
	if bound.warning != nil {
		n.env.Logger.Warn("serving no metrics or probes", zap.Error(bound.warning))
	}
}

// comeUp recovers the logs, joins the cluster and lets clients in.
func (n *Node) comeUp(ctx context.Context) error {
	if err := n.dirs.Load(); err != nil {
		return err
	}
	if n.broker != nil && n.dirs.CleanEpoch() == kafka.NoBrokerEpoch && n.Quorum().ResumedAt > 0 {
		// Without a clean mark, only the Raft store can show that the logs are an old copy.
		if err := n.quorum.Vet(ctx); err != nil {
			return err
		}
	}
	// By the time that a leader is known, it has had its say on our Raft store.
	status, err := n.quorum.Status().Await(ctx, func(s quorum.Status) bool { return s.ClusterID != "" && s.Leader != kafka.NoNode })
	if err != nil {
		return err
	}
	if err := n.join(ctx, status); err != nil {
		return err
	}
	n.tasks.Go(func() { n.followLevel(ctx) })
	if n.broker != nil {
		err = n.broker.lifecycle.AwaitServing(ctx)
	} else {
		_, err = n.quorum.Status().Await(ctx, func(s quorum.Status) bool { return s.Formed && s.CaughtUp })
	}
	if err != nil {
		return err
	}
	n.aclsLoaded.Store(true)
	n.server.AdmitClients()
	close(n.serving)
	return nil
}

func (n *Node) join(ctx context.Context, status quorum.Status) error {
	n.joining.Lock()
	defer n.joining.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := n.dirs.SetClusterID(status.ClusterID); err != nil || n.broker == nil {
		return err
	}
	registration := lifecycle.Registration{
		ClusterID: status.ClusterID, CleanEpoch: n.dirs.CleanEpoch(), Directories: n.dirs.DirectoryIDs(),
		RaftID: status.RaftID, ResumedAt: status.ResumedAt,
	}
	n.broker.lifecycle.Start(registration, n.broker.replicas)
	return nil
}

func (n *Node) watchForFailure(ctx context.Context) {
	var refused <-chan error
	if n.broker != nil {
		refused = n.broker.lifecycle.Failed()
	}
	select {
	case err := <-n.quorum.Failed():
		n.fail(err)
	case err := <-n.dirs.Failed():
		n.fail(err)
	case err := <-refused:
		n.fail(err)
	case <-ctx.Done():
	}
}

func (n *Node) fail(err error) {
	select {
	case n.failed <- err:
	default:
	}
}

// Failed delivers the reason if the node cannot go on. Stop it then.
func (n *Node) Failed() <-chan error { return n.failed }

// AwaitServing returns once the node serves clients.
func (n *Node) AwaitServing(ctx context.Context) error {
	select {
	case <-n.serving:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *Node) isServing() bool {
	select {
	case <-n.serving:
		return true
	default:
		return false
	}
}

// Ready returns nil if another node may now be restarted, or else why not.
func (n *Node) Ready() error {
	switch status := n.quorum.Status().Load(); {
	case n.stopping.Load():
		return errors.New("the node is stopping")
	case !n.isServing():
		return errors.New("the node is recovering its logs or joining its cluster")
	case status.Leader == kafka.NoNode:
		return errors.New("the node knows of no active controller")
	case n.controller != nil && !status.Retired && !status.Voting:
		return errors.New("the controller does not vote yet")
	case !status.CaughtUp && (n.broker != nil || !status.Retired):
		return errors.New("the node is catching up with the cluster's metadata")
	case n.broker != nil:
		return n.broker.lifecycle.Ready()
	}
	return nil
}

// Image returns the cluster as this node knows it.
func (n *Node) Image() *metadata.Image { return n.images.Image() }

// Quorum returns what this node knows of the quorum.
func (n *Node) Quorum() quorum.Status { return n.quorum.Status().Load() }

// Stop hands leadership over if it can in time, then syncs the logs and marks
// them clean. No goroutine of the node survives it.
func (n *Node) Stop() error { return n.stop() }

func (n *Node) shutDown() error {
	n.stopping.Store(true)
	n.cancel()
	n.joining.Lock()
	n.handOver()
	n.joining.Unlock() // A join that waits for it must end before the tasks can.
	n.server.Drain()
	n.server.Close()
	n.router.Close()

	epoch := kafka.NoBrokerEpoch
	if n.broker != nil {
		epoch = n.broker.close()
	}
	if n.controller != nil {
		n.controller.Close()
	}
	err := errors.Join(n.quorum.Close(), n.dirs.Close(epoch))
	n.tasks.Wait()
	if n.console != nil {
		n.console.Close()
		n.page.Close()
	}
	return err
}

func (n *Node) handOver() {
	ctx, cancel := context.WithTimeout(context.Background(), maxHandOver)
	defer cancel()
	if n.broker != nil && n.cfg.Bool("controlled.shutdown.enable") {
		n.broker.replicas.BeginShutdown()
		if err := n.broker.lifecycle.HandOver(ctx); err != nil {
			n.env.Logger.Warn("stopping without handing partitions over", zap.Error(err))
		}
	}
	if err := n.quorum.Resign(ctx); err != nil {
		n.env.Logger.Warn("stopping without a successor as controller", zap.Error(err))
	}
}
