package api

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"highwater/internal/auth/acl"
	"highwater/internal/controller"
	"highwater/internal/coordinator/group"
	"highwater/internal/coordinator/txn"
	"highwater/internal/fetchsession"
	"highwater/internal/lifecycle"
	"highwater/internal/liveconfig"
	"highwater/internal/logging"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/producerid"
	"highwater/internal/quorum"
	"highwater/internal/quota"
	"highwater/internal/replicamanager"
	"highwater/internal/traffic"
)

// Settings are this node's, by their Kafka names.
type Settings struct {
	NodeID                   int32
	AutoCreateTopics         bool  // auto.create.topics.enable
	DefaultPartitions        int32 // num.partitions
	DefaultReplicationFactor int16 // default.replication.factor
	FetchMaxBytes            int32 // fetch.max.bytes
	FetchSessionSlots        int   // max.incremental.fetch.session.cache.slots
	FetchSessionPartitions   int   // highwater.max.fetch.session.partitions
	AutoCreatePartitions     int   // highwater.auto.create.max.partitions.per.broker
	PartitionsPerPage        int32 // max.request.partition.size.limit

	Static liveconfig.Node // all of them, for DescribeConfigs

	InternalTopics map[string]InternalTopic // by name
}

// Services are the parts of a node that handlers delegate to.
type Services struct {
	Settings
	Images       *metadata.Store
	Quorum       *quorum.Quorum
	Controller   *controller.Controller  // nil without the controller role
	Replicas     *replicamanager.Manager // nil without the broker role
	Lifecycle    *lifecycle.Broker       // nil without the broker role
	Groups       *group.Coordinator      // nil without the broker role
	Transactions *txn.Coordinator        // nil without the broker role
	ProducerIDs  *producerid.Allocator   // nil without the broker role
	Traffic      *traffic.Meter          // nil without the broker role
	Authorizer   *acl.Authorizer         // nil without access control
	Dial         peer.Dialer
	Health       func() peer.Health
	Logger       *zap.Logger
	Audit        *zap.Logger // of administrative changes
	Levels       *logging.Levels
}

// Router is the server.Router of a node.
type Router struct {
	Services
	rows map[int16]*row

	quotas     *quota.Clients
	sessions   *fetchsession.Cache
	forwarding chan struct{} // a slot for each request on its way to the controller
	creations  creations
	denials    denials

	ctx    context.Context // of work that outlives the request that began it
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

// New returns a Router. It calls no service until it gets a request.
func New(services Services) *Router {
	r := &Router{
		Services:   services,
		rows:       make(map[int16]*row),
		quotas:     quota.NewClients(),
		sessions:   fetchsession.NewCache(services.FetchSessionSlots, services.FetchSessionPartitions),
		forwarding: make(chan struct{}, maxForwarded),
		creations:  creations{byName: make(map[string]*creation), logged: make(map[string]string)},
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for _, row := range r.table() {
		r.audit(&row)
		r.guard(&row)
		r.prepare(&row)
		r.rows[row.key.Int16()] = &row
	}
	return r
}

// Close ends the Router's background work. Close the server first.
func (r *Router) Close() {
	r.cancel()
	r.tasks.Wait()
}

func (r *Router) clusterID() string { return r.Quorum.Status().Load().ClusterID }
