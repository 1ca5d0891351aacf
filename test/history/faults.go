package history

import (
	"fmt"
	"slices"
	"time"
)

// FaultKind says what a fault can do to stored data.
type FaultKind int

// The kinds of fault. Only PowerCut and Wipe excuse any loss.
const (
	Kill      FaultKind = iota // the page cache survives
	Terminate                  // a clean stop
	Pause
	Network
	DiskError // an operation fails, and what was written before it stays
	PowerCut  // what was not synced may be gone
	Wipe      // anything may be gone
	Repair    // a fault ends
	Operation // an operator acts, or a client reports trouble

	whole
)

// recordingDelay is how long a fault's effect may trail its entry.
const recordingDelay = time.Second

// The topics that hold the coordinators' state.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
)

type fault struct {
	at    moment
	kind  FaultKind
	nodes []int32
	text  string
}

func (f fault) String() string {
	if len(f.nodes) == 0 {
		return f.text
	}
	return fmt.Sprintf("%s %v", f.text, f.nodes)
}

// Fault records a fault that has just taken effect.
func (h *History) Fault(kind FaultKind, nodes []int32, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faults = append(h.faults, fault{h.now(), kind, slices.Clone(nodes), text})
}

// Whole records that every replica is in sync in its present incarnation, so
// that the losses so far cannot add up with later ones.
func (h *History) Whole() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.faults) > 0 && h.faults[len(h.faults)-1].kind != whole {
		h.faults = append(h.faults, fault{at: h.now(), kind: whole, text: "every replica is in sync"})
	}
}

// Topic is the settings on which a topic's promises depend.
type Topic struct {
	MinISR    int  // no more than the fewest replicas that a partition ever has
	Flushed   bool // flush.messages=1
	Compacted bool
	// Brokers are all those that may ever hold one of its replicas.
	Brokers []int32
}

// Describe records a topic's settings. One that is not described may lose nothing.
func (h *History) Describe(name string, topic Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.topics[name] = topic
}

// mayLose reports whether a topic may lose what was sent at that time and then
// committed. It lies on min ISR replicas at least, so that many must have lost
// data since, without the cluster becoming whole in between.
func (h *History) mayLose(name string, sent time.Duration) bool {
	return h.firstLoss(name, sent).happened()
}

// firstLoss returns the moment of the fault with which mayLose became true.
func (h *History) firstLoss(name string, sent time.Duration) moment {
	topic := h.topics[name]
	var losers []int32
	for _, f := range h.faults {
		if f.kind == whole {
			losers = nil
		}
		if destroys := f.kind == Wipe || f.kind == PowerCut && !topic.Flushed; !destroys || f.at.time+recordingDelay < sent {
			continue
		}
		for _, node := range f.nodes {
			if slices.Contains(topic.Brokers, node) && !slices.Contains(losers, node) {
				if losers = append(losers, node); len(losers) >= topic.MinISR {
					return f.at
				}
			}
		}
	}
	return moment{}
}

// exposed reports whether p may ever have lost committed data. Then offsets may
// be used twice, and producers' sequences and transactions' markers forgotten.
func (h *History) exposed(p Partition) bool { return h.mayLose(p.Topic, 0) }

// Exposed reports whether the faults so far allow any of the topics to have
// lost committed data.
func (h *History) Exposed(topics ...string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(topics, func(name string) bool { return h.mayLose(name, 0) })
}
