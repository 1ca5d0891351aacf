// Package workload keeps a cluster busy with real franz-go clients, and records
// what they are told in a history. It runs unchanged under testing/synctest and
// on real time.
//
// A seed chooses the topics, the clients and what each of them does. The clients
// are few and write in bursts, because a simulator pays for every request.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"highwater/internal/wait"
	"highwater/test/history"
)

const defaultPace = 1500 * time.Millisecond

// Options says where and how to work.
type Options struct {
	Seed      uint64
	Bootstrap []string
	Brokers   []int32
	// Dial opens clients' connections. Nil is the real network.
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	History *history.History
	// Pace is a client's mean rest between bursts. Zero is 1.5 s.
	Pace time.Duration
	// Everything runs every kind of client and topic, rather than the seed's choice.
	Everything bool
	// Flushed gives every topic flush.messages=1, rather than some.
	Flushed bool
}

// Workload is a set of running clients.
type Workload struct {
	Options
	topics []topic
	groups []watchedGroup

	operator, clients crew // The operator stops first.
	duties            []*duty
}

// crew is some goroutines that stop together.
type crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (c *crew) run(job func(context.Context)) {
	if c.ctx == nil {
		c.ctx, c.cancel = context.WithCancel(context.Background())
	}
	c.running.Go(func() { job(c.ctx) })
}

func (c *crew) stop() {
	if c.ctx != nil {
		c.cancel()
		c.running.Wait()
	}
}

// Start creates the topics on a ready cluster, and starts the clients. They run
// until Finish or Stop: ctx bounds only the start.
func Start(ctx context.Context, o Options) (*Workload, error) {
	if len(o.Bootstrap) == 0 || len(o.Brokers) == 0 || o.History == nil || o.Pace < 0 {
		return nil, errors.New("a workload needs addresses, brokers, a history and a pace that is not negative")
	}
	o.Pace = cmp.Or(o.Pace, defaultPace)
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	w := &Workload{Options: o}
	w.topics = w.chooseTopics()
	if err := w.createTopics(ctx); err != nil {
		return nil, fmt.Errorf("creating the workload's topics: %w", err)
	}
	w.startClients()
	return w, nil
}

func (w *Workload) startClients() {
	random := w.random("clients")
	w.startProducer(history.Producer{Name: "idempotent", Idempotent: true})
	w.startProducer(history.Producer{Name: "acks=1", LeaderAck: true})
	if random.IntN(3) == 0 || w.Everything {
		w.startProducer(history.Producer{Name: "acks=all"})
	}
	w.startReader(&history.Reader{Name: "the reader"})
	w.startReader(&history.Reader{Name: "the committed reader", Committed: true})
	for _, protocol := range choose(random, w.Everything, firstProtocol, secondProtocol) {
		w.startTransactor(protocol)
	}
	for _, protocol := range choose(random, w.Everything, classicGroup, consumerGroup) {
		w.startGroup(protocol)
	}
	w.startObserver()
	w.operator.run(w.operate)
}

// choose returns one of the options, or all.
func choose[T any](random *rand.Rand, all bool, options ...T) []T {
	if all {
		return options
	}
	return []T{pick(random, options)}
}

func pick[T any](random *rand.Rand, options []T) T { return options[random.IntN(len(options))] }

// Stop ends the clients and waits for them. It may be called again.
func (w *Workload) Stop() {
	w.operator.stop()
	w.clients.stop()
}

// random returns the generator of one actor, whose choices then do not depend
// on the order of goroutines.
func (w *Workload) random(actor string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(actor)) // A hash takes any write.
	return rand.New(rand.NewPCG(w.Seed, hash.Sum64()))
}

// rest waits for the given number of paces on average, and reports whether to go on.
func (w *Workload) rest(ctx context.Context, random *rand.Rand, paces float64) bool {
	return wait.Sleep(ctx, time.Duration(2*paces*random.Float64()*float64(w.Pace)))
}
