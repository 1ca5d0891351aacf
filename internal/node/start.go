package node

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/controller"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/lifecycle"
	"highwater/internal/logging"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/quorum"
	"highwater/internal/server"
	"highwater/internal/server/api"
)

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
	n.allowances = newAllowances(cfg, env.Limits, n.env.Logger)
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
	if n.dirs, err = dirs.Claim(n.env.FS, dirsSettings(n.cfg, n.allowances), n.logger(logging.Storage)); err != nil {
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
	n.env.Logger.Info("limits", zap.Int("connections", limits.Connections.Total), zap.Int("per_address", limits.Connections.PerAddress),
		zap.Int64("request_bytes", limits.QueuedRequestBytes), zap.Int64("heap_bytes", n.env.Limits.HeapBytes))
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
