package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/config"
	"highwater/internal/node"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/vfs/memfs"
	"highwater/test/memnet"
	"highwater/test/secure"
)

// Where every node keeps its data, and listens.
const (
	DataDir        = "/data"
	ClientPort     = 9092
	ControllerPort = 9093
)

// Node is one machine, whose storage outlives its process.
type Node struct {
	*node.Node // nil while it is down

	ID       int32
	Host     string // a new name takes effect at the next Start
	Settings []string
	Environ  []string // a container's variables, which replace the harness's settings
	Disk     *memfs.FS
	Raft     *quorum.Memory

	c        *Cluster
	address  string // a container's, or ""
	host     *memnet.Host
	store    *pausableStore
	registry *prometheus.Registry
	dead     *atomic.Bool
	exit     chan error // nil unless it is stopping
}

func newNode(c *Cluster, id int32) *Node {
	n := &Node{ID: id, Host: Host(id), Disk: memfs.New(), Raft: quorum.NewMemory(), c: c}
	if c.shape.NodeSettings != nil {
		n.Settings = c.shape.NodeSettings(id)
	}
	if container, ok := c.shape.containers[id]; ok {
		n.Host, n.Environ, n.address = container.Host, container.Environ, container.address
	}
	return n
}

// NewNode returns a machine that is not started, and no part of the final
// checks. It is a broker unless the shape lists id as only a controller.
func (c *Cluster) NewNode(id int32, host string) *Node {
	n := newNode(c, id)
	n.Host = host
	return n
}

// Address returns where clients reach the node.
func (n *Node) Address() string { return cmp.Or(n.address, fmt.Sprint(n.Host, ":", ClientPort)) }

// Running reports whether the node's process is up.
func (n *Node) Running() bool { return n.Node != nil }

func (n *Node) settings() []string {
	shape := n.c.shape
	var roles, listeners, voters []string
	isController := slices.Contains(shape.Controllers, n.ID)
	if slices.Contains(shape.Brokers, n.ID) || !isController {
		roles, listeners = append(roles, "broker"), append(listeners, shape.Security.Listener()+"://"+n.Address())
	}
	if isController {
		roles, listeners = append(roles, "controller"), append(listeners, fmt.Sprint("CONTROLLER://", n.Host, ":", ControllerPort))
	}
	for _, id := range shape.Controllers {
		voters = append(voters, fmt.Sprint(id, "@", Host(id), ":", ControllerPort))
	}
	return slices.Concat([]string{
		fmt.Sprint("node.id=", n.ID),
		"process.roles=" + strings.Join(roles, ","),
		"listeners=" + strings.Join(listeners, ","),
		"controller.listener.names=CONTROLLER",
		"controller.quorum.voters=" + strings.Join(voters, ","),
		"log.dirs=" + DataDir,
		"highwater.http.address=",
	}, secure.Lines(shape.Security.Settings(n.Host)), shape.Settings, n.Settings)
}

// Start starts the node's process, without waiting for it to serve.
func (n *Node) Start() {
	n.c.t.Helper()
	n.c.must(n.TryStart())
}

// TryStart is Start for a start that may be refused.
func (n *Node) TryStart() error {
	cfg, err := config.Load(n.sources())
	if err != nil {
		return err
	}
	host, raft := n.c.Net.Host(n.Host), &pausableStore{Storage: n.Raft}
	n.c.Net.SetAbsence(n.Host, memnet.Refused)
	n.host, n.store, n.registry, n.dead = host, raft, prometheus.NewRegistry(), new(atomic.Bool)
	n.Node, err = node.Start(cfg, node.Env{
		FS:       n.Disk,
		OpenRaft: func(string) (quorum.Storage, error) { return raft, nil },
		Listen:   host.Listen,
		Dial:     func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return host.Dial(ctx, to.Address) },
		Logger:   n.c.journal.logger(n.Host, n.dead),
		Registry: n.registry,
	})
	return err
}
