package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/internal/wait"
	"highwater/test/history"
	"highwater/test/proc"
)

const (
	// A fault lasts up to twice as long as a session, so that about half outlast it.
	maxFault = 6 * time.Second
	maxCalm  = 4 * time.Second
)

// A fault strikes some nodes, and returns what ends it.
type fault func(t *trial, victims []*proc.Node) (repair func() error, err error)

var faults = []fault{(*trial).kill, (*trial).kill, (*trial).terminate, (*trial).pause, (*trial).isolate, (*trial).cutLinks}

// injectFaults goes through rounds of one or two overlapping faults, and leaves the cluster healed.
func (t *trial) injectFaults(ctx context.Context, duration time.Duration) error {
	for end := time.Now().Add(duration); time.Now().Before(end) && ctx.Err() == nil; {
		t.wait(ctx, maxCalm)
		if err := t.checkAlive(); err != nil {
			return err
		}
		if err := t.round(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t *trial) round(ctx context.Context) error {
	spared := slices.Clone(t.cluster.Nodes)
	t.random.Shuffle(len(spared), func(i, j int) { spared[i], spared[j] = spared[j], spared[i] })
	var repairs []func() error
	for n := 1 + t.random.IntN(2); n > 0 && len(spared) > 0; n-- {
		count := 1
		if t.random.IntN(5) == 0 {
			count += t.random.IntN(len(spared))
		}
		repair, err := faults[t.random.IntN(len(faults))](t, spared[:count])
		if err != nil {
			return err
		}
		spared, repairs = spared[count:], append(repairs, repair)
		t.wait(ctx, maxFault)
	}
	t.random.Shuffle(len(repairs), func(i, j int) { repairs[i], repairs[j] = repairs[j], repairs[i] })
	for _, repair := range repairs {
		if err := repair(); err != nil {
			return err
		}
		t.wait(ctx, time.Second)
	}
	return nil
}

func (t *trial) wait(ctx context.Context, atMost time.Duration) {
	wait.Sleep(ctx, time.Duration(t.random.Int64N(int64(atMost))))
}

func (t *trial) note(kind history.FaultKind, nodes []*proc.Node, text string) {
	t.history.Fault(kind, ids(nodes), text)
	fmt.Printf("%8.1fs  %s %v\n", time.Since(t.began).Seconds(), text, ids(nodes))
}

func (t *trial) restart(nodes []*proc.Node) func() error {
	return func() error {
		t.note(history.Repair, nodes, "start")
		return t.start(nodes)
	}
}

func (t *trial) kill(victims []*proc.Node) (func() error, error) {
	for _, n := range victims {
		if n.HasExited() {
			return nil, fmt.Errorf("node %d has ended by itself", n.ID)
		}
		n.Kill()
	}
	t.note(history.Kill, victims, "kill -9")
	return t.restart(victims), nil
}

func (t *trial) terminate(victims []*proc.Node) (func() error, error) {
	n := victims[0]
	// A process that has only just begun has no handler for the signal yet.
	if err := n.AwaitOK("/healthz"); err != nil {
		return nil, err
	}
	t.note(history.Terminate, victims[:1], "SIGTERM")
	if err := n.Terminate(); err != nil {
		return nil, fmt.Errorf("stopping node %d: %w", n.ID, err)
	}
	return t.restart(victims[:1]), nil
}

func (t *trial) pause(victims []*proc.Node) (func() error, error) {
	each := func(signal func(*proc.Process) error) (err error) {
		for _, n := range victims {
			err = errors.Join(err, signal(n.Process))
		}
		return err
	}
	t.note(history.Pause, victims, "SIGSTOP")
	return func() error {
		t.note(history.Repair, victims, "SIGCONT")
		return each((*proc.Process).Resume)
	}, each((*proc.Process).Pause)
}

// isolate parts the victims from the other nodes, and mostly leaves them their
// clients: a deposed leader that clients still reach has the most to get wrong.
func (t *trial) isolate(victims []*proc.Node) (func() error, error) {
	others := slices.DeleteFunc(ids(t.cluster.Nodes), func(id int32) bool { return slices.Contains(ids(victims), id) })
	if t.random.IntN(4) == 0 || len(others) == 0 {
		others = append(others, clients)
	}
	return t.cut(victims, others), nil
}

// cutLinks parts the victims from one other node, or from the clients.
func (t *trial) cutLinks(victims []*proc.Node) (func() error, error) {
	others := slices.DeleteFunc(append(ids(t.cluster.Nodes), clients), func(id int32) bool { return slices.Contains(ids(victims), id) })
	return t.cut(victims, []int32{others[t.random.IntN(len(others))]}), nil
}

// cut stops the traffic in one direction or both. When it ends, what was held
// up either arrives late or is lost with its connection.
func (t *trial) cut(victims []*proc.Node, others []int32) func() error {
	direction := []string{"to and from", "to and from", "to", "from"}[t.random.IntN(4)]
	var links []link
	for _, victim := range ids(victims) {
		for _, other := range others {
			if direction != "from" {
				links = append(links, link{victim, other})
			}
			if direction != "to" {
				links = append(links, link{other, victim})
			}
		}
	}
	t.network.cut(links)
	t.note(history.Network, victims, fmt.Sprintf("cut the traffic %s %v (%d is the clients) at", direction, others, clients))
	drop := t.random.IntN(2) == 0
	return func() error {
		t.network.mend(links, drop)
		t.note(history.Repair, victims, fmt.Sprintf("mend the links (dropping connections: %t) of", drop))
		return nil
	}
}
