package proc

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"highwater/test/secure"
)

const quorumBootstrap = "controller.quorum.bootstrap.servers"

// Layout says which nodes a cluster has. Ids count from 1: controllers first,
// then combined nodes, then brokers.
type Layout struct {
	Controllers, Combined, Brokers int
	// SoleVoter leaves every controller but the first to be given its vote later.
	SoleVoter bool
	// ExtraDisks is how many log directories each node has after its first.
	ExtraDisks int
	// Settings are overrides for every node.
	Settings map[string]string
	// Security also has the options and the properties that clients then need.
	Security secure.Plan
}

// Cluster is a set of nodes that are configured to find each other.
type Cluster struct {
	Nodes []*Node
	// Controllers and Brokers are the nodes that have each role.
	Controllers, Brokers []*Node

	ports       []port
	stopProxies func() // nil without proxies
}

// New configures a cluster below dir, and starts nothing.
func New(binary, dir string, layout Layout) (*Cluster, error) {
	c := &Cluster{}
	for range layout.Controllers + layout.Combined + layout.Brokers {
		if err := c.addNode(binary, dir); err != nil {
			c.Close()
			return nil, err
		}
	}
	c.Controllers, c.Brokers = c.Nodes[:layout.Controllers+layout.Combined], c.Nodes[layout.Controllers:]

	var voters []string
	for _, n := range c.Controllers {
		n.addRole("controller", "CONTROLLER://"+n.ControllerAddress)
		voters = append(voters, fmt.Sprintf("%d@%s", n.ID, n.ControllerAddress))
	}
	for _, n := range c.Brokers {
		n.addRole("broker", layout.Security.Listener()+"://"+n.ClientAddress)
		n.Settings["advertised.listeners"] = layout.Security.Listener() + "://" + n.ClientAddress
	}
	for _, n := range c.Nodes {
		if layout.SoleVoter {
			n.Settings[quorumBootstrap] = c.Nodes[0].ControllerAddress
		} else {
			n.Settings["controller.quorum.voters"] = strings.Join(voters, ",")
		}
		for disk := range layout.ExtraDisks {
			n.Settings["log.dirs"] += "," + n.LogDir() + strconv.Itoa(disk+2)
		}
		maps.Copy(n.Settings, layout.Security.Settings("127.0.0.1", "localhost"))
		maps.Copy(n.Settings, layout.Settings)
	}
	return c, nil
}

func (c *Cluster) addNode(binary, dir string) error {
	id := len(c.Nodes) + 1
	n := &Node{ID: int32(id), Binary: binary, Dir: filepath.Join(dir, fmt.Sprintf("node%d", id)), command: serve}
	for _, address := range []*string{&n.ClientAddress, &n.ControllerAddress, &n.HTTPAddress} {
		p, err := reservePort()
		if err != nil {
			return err
		}
		c.ports, *address = append(c.ports, p), p.address
	}
	n.Settings = map[string]string{
		"node.id":                   strconv.Itoa(id),
		"log.dirs":                  n.LogDir(),
		"controller.listener.names": "CONTROLLER",
		"highwater.http.address":    n.HTTPAddress,
	}
	c.Nodes = append(c.Nodes, n)
	return os.MkdirAll(n.Dir, 0o755)
}

func (n *Node) addRole(role, listener string) {
	for key, item := range map[string]string{"process.roles": role, "listeners": listener} {
		n.Settings[key] = strings.TrimPrefix(n.Settings[key]+","+item, ",")
	}
}

// Node returns the node with that id.
func (c *Cluster) Node(id int32) *Node { return c.Nodes[id-1] }

// Bootstrap returns the addresses for clients.
func (c *Cluster) Bootstrap() []string {
	var addresses []string
	for _, n := range c.Brokers {
		addresses = append(addresses, n.ClientAddress)
	}
	return addresses
}

// Start starts every node, and waits until all are ready.
func (c *Cluster) Start() error {
	for _, n := range c.Nodes {
		if err := n.Start(); err != nil {
			return err
		}
	}
	return c.AwaitReady()
}

// AwaitReady waits for each node's /readyz.
func (c *Cluster) AwaitReady() error {
	for _, n := range c.Nodes {
		if err := n.AwaitReady(); err != nil {
			return err
		}
	}
	return nil
}

// Kill sends SIGKILL to all nodes at once, and waits for their ends.
func (c *Cluster) Kill() {
	var runs []*Process
	for _, n := range c.Nodes {
		runs = append(runs, n.runs...)
	}
	killAll(runs...)
}

// Close kills the nodes and gives up their ports. Their files stay.
func (c *Cluster) Close() {
	c.Kill()
	if c.stopProxies != nil {
		c.stopProxies()
	}
	for _, p := range c.ports {
		_ = p.reservation.Close()
	}
}

// Logs returns the end of what each run of each node has printed.
func (c *Cluster) Logs() string {
	const linesPerRun = 80
	var logs strings.Builder
	for _, n := range c.Nodes {
		for i, run := range n.runs {
			lines := strings.SplitAfter(run.Output(), "\n")
			lines = lines[max(0, len(lines)-linesPerRun):]
			fmt.Fprintf(&logs, "--- node %d, run %d\n%s", n.ID, i+1, strings.Join(lines, ""))
		}
	}
	return logs.String()
}
