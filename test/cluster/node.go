package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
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

// Kill is kill -9: the page cache survives.
func (n *Node) Kill() { n.crash("killing", (*memfs.FS).Clone) }

// CutPower kills the node and discards what it had not synced.
func (n *Node) CutPower() { n.crash("cutting the power of", (*memfs.FS).PowerCut) }

// CutPowerRandom is CutPower, but an arbitrary part of what was unsynced survives.
func (n *Node) CutPowerRandom(random *rand.Rand) {
	n.crash("cutting the power of", func(disk *memfs.FS) *memfs.FS { return disk.PowerCutRandom(random) })
}

// Wipe kills the node, if it runs, and gives it empty storage.
func (n *Node) Wipe() {
	if n.Running() {
		n.Kill()
	}
	n.Disk, n.Raft = memfs.New(), quorum.NewMemory()
}

// crash takes the network from the process and keeps a copy of its storage, so
// that nothing it does while it winds down is ever seen.
func (n *Node) crash(what string, survivor func(*memfs.FS) *memfs.FS) {
	n.c.journal.note(what, n.Host)
	n.dead.Store(true)
	n.host.Kill()
	ghost, disk := n.Node, n.Disk
	n.Node, n.Disk, n.Raft = nil, survivor(disk), n.Raft.Clone()
	disk.SetHook(nil)
	disk.Thaw()
	n.store.resume()
	if !n.Stopping() {
		n.c.ghosts.Go(func() { _ = ghost.Stop() })
	}
	n.exit = nil
}

// Isolate cuts the node off from all others, clients included.
func (n *Node) Isolate() {
	n.c.journal.note("isolating", n.Host)
	n.c.Net.Isolate(n.Host)
}

// IsolateFromNodes cuts the node off from the other nodes, but not from clients.
func (n *Node) IsolateFromNodes() {
	n.Isolate()
	n.c.Net.Heal(n.Host, "client")
}

// Rejoin undoes every cut that names the node.
func (n *Node) Rejoin() {
	n.c.journal.note("rejoining", n.Host)
	n.c.Net.Rejoin(n.Host)
}

// Metric sums the series of a metric that have all the given label values.
func (n *Node) Metric(name string, labelValues ...string) (sum float64) {
	n.c.t.Helper()
	families, err := n.registry.Gather()
	n.c.must(err)
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		for _, series := range family.GetMetric() {
			matches := 0
			for _, label := range series.GetLabel() {
				if slices.Contains(labelValues, label.GetValue()) {
					matches++
				}
			}
			if matches >= len(labelValues) {
				sum += series.GetGauge().GetValue() + series.GetCounter().GetValue() + series.GetUntyped().GetValue()
			}
		}
		return sum
	}
	n.c.t.Fatalf("node %d has no metric %s", n.ID, name)
	return 0
}
