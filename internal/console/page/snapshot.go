package page

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"highwater/internal/inspect"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

const (
	// patience is how long a broker may take to answer.
	patience = 2 * time.Second
	clientID = "highwater-status-page"
)

// snapshot is one gathering, and is never changed. Its topics are sorted with
// the worst first.
type snapshot struct {
	*inspect.Status
	blind      bool // no broker answered, so Status is only this node's own knowledge
	throughput throughput
	groups     groups
}

func (p *Page) gather(ctx context.Context) *snapshot {
	image, s := p.node.Image(), new(snapshot)
	var parts sync.WaitGroup
	parts.Go(func() { s.throughput = p.gatherThroughput(ctx, image) })
	parts.Go(func() { s.groups = p.gatherGroups(ctx, image) })
	status, err := p.inspector(image).Status(ctx)
	if err != nil {
		status, s.blind = p.ownKnowledge(image, err), true
	}
	parts.Wait()
	s.Status = status
	slices.SortStableFunc(s.Topics, func(a, b inspect.Topic) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
	})
	return s
}

// rank orders topics by their worst partition, and then users' own before the internal ones.
func rank(t inspect.Topic) int {
	worst := slices.IndexFunc(inspect.Conditions, func(c inspect.Condition) bool { return len(t.Unhealthy[c]) > 0 })
	if worst < 0 {
		worst = len(inspect.Conditions)
	}
	if t.Internal {
		return 2*worst + 1
	}
	return 2 * worst
}

func (p *Page) inspector(image *metadata.Image) *inspect.Inspector {
	inspector := &inspect.Inspector{Dial: p.Dial, Listener: p.listener(image), Patience: patience}
	for _, b := range image.Brokers() {
		if l, ok := b.Listener(inspector.Listener); ok {
			inspector.Bootstrap = append(inspector.Bootstrap, l.Address())
		}
	}
	return inspector
}

func (p *Page) listener(image *metadata.Image) string {
	other := ""
	for _, b := range image.Brokers() {
		if _, ok := b.Listener(p.Listener); ok {
			return p.Listener
		}
		// A broker without the controller role takes nodes' requests on the inter-broker listener.
		if _, ok := b.Listener(b.NodeListener); ok {
			other = b.NodeListener
		} else if other == "" && len(b.Listeners) > 0 {
			other = b.Listeners[0].Name
		}
	}
	return other
}

// askBrokers calls ask for each broker that is in service, side by side, and
// returns those for which it failed.
func (p *Page) askBrokers(
	ctx context.Context, brokers []*metadata.Broker, ask func(context.Context, *peer.Client, *metadata.Broker) error,
) (silent []int32) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failures := make([]error, len(brokers))
	var askers sync.WaitGroup
	for i, b := range brokers {
		if !b.Fenced {
			askers.Go(func() {
				client := peer.NewClient(p.Dial, clientID)
				defer client.Close()
				failures[i] = ask(ctx, client, b)
			})
		}
	}
	askers.Wait()
	for i, err := range failures {
		if err != nil {
			silent = append(silent, brokers[i].ID)
		}
	}
	return silent
}

// ownKnowledge is the status when no broker gives one: what this node last
// learnt of the cluster, with no claim about anyone's health.
func (p *Page) ownKnowledge(image *metadata.Image, cause error) *inspect.Status {
	q := p.node.Quorum()
	status := &inspect.Status{ClusterID: q.ClusterID, Time: time.Now(), Quorum: inspect.Quorum{Leader: q.Leader, Term: q.Term}}
	if q.Leader == kafka.NoNode {
		status.Problems = append(status.Problems, inspect.Problem{
			Severity: inspect.Critical, Subject: "quorum",
			Text:   fmt.Sprintf("Node %d knows of no active controller.", p.NodeID),
			Advice: "Start the controllers in controller.quorum.voters, and check that they reach each other. A new cluster needs all of them, and later most.",
		})
	}
	brokers := inspect.Problem{
		Severity: inspect.Critical, Subject: "brokers",
		Text:   fmt.Sprintf("No broker answers node %d, so this page shows only what that node last knew (%v).", p.NodeID, cause),
		Advice: "Start the brokers, and check that this node reaches their advertised addresses.",
	}
	if len(image.Brokers()) == 0 {
		brokers.Text, brokers.Advice = fmt.Sprintf("Node %d knows of no broker yet.", p.NodeID), "Brokers appear when they have registered with the active controller."
	}
	status.Problems = append(status.Problems, brokers)

	nodes := map[int32]inspect.Node{p.NodeID: {Broker: p.Broker, Controller: p.Controller}}
	for _, m := range q.Members {
		nodes[m.NodeID] = inspect.Node{Controller: m.IsController, Address: m.Endpoint.Address, State: inspect.NodeUnknown}
		if m.Voter && !slices.Contains(status.Quorum.Voters, m.NodeID) {
			status.Quorum.Voters = append(status.Quorum.Voters, m.NodeID)
		}
	}
	for _, b := range image.Brokers() {
		l, _ := b.Listener(p.listener(image))
		nodes[b.ID] = inspect.Node{Broker: true, Controller: nodes[b.ID].Controller, Rack: b.Rack, Address: l.Address(), State: inspect.NodeUnreachable}
	}
	for id, n := range nodes {
		if n.ID = id; id == p.NodeID && n.State != inspect.NodeUnreachable {
			n.State = inspect.NodeUp
			if !q.Formed || p.Broker {
				n.State = inspect.NodeStarting
			}
		}
		status.Nodes = append(status.Nodes, n)
	}
	slices.SortFunc(status.Nodes, func(a, b inspect.Node) int { return cmp.Compare(a.ID, b.ID) })
	for t := range image.Topics() {
		status.Topics = append(status.Topics, inspect.Topic{
			Name: t.Name, Internal: kafka.IsInternalTopic(t.Name), Partitions: len(t.Partitions),
			ReplicationFactor: len(t.Partitions[0].Replicas), MinISR: image.MinISR(t), Bytes: inspect.Unknown,
		})
	}
	return status
}
