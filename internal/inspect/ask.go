package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect/facts"
	"highwater/internal/peer"
)

const (
	defaultPatience = 2 * time.Second
	clientID        = "highwater-inspect"
)

// ErrNotHighwater says that a Kafka server answers, but not to our own API.
var ErrNotHighwater = errors.New("speaks Kafka's protocol, but is not Highwater, or is a release that cannot be inspected")

// ErrDenied says that the ACLs keep a node from answering.
var ErrDenied = errors.New("denies access")

func denial(q facts.Question) error {
	if q.Topic != "" {
		return fmt.Errorf("%w: this needs DESCRIBE on the cluster and on topic %q", ErrDenied, q.Topic)
	}
	return fmt.Errorf("%w: this needs DESCRIBE on the cluster", ErrDenied)
}

// reply is what came of asking one address.
type reply struct {
	*facts.Answer // nil if err is set
	from          peer.Endpoint
	err           error // completes "ADDRESS ..."
}

func (c *Inspector) patience() time.Duration { return cmp.Or(c.Patience, defaultPatience) }

func (c *Inspector) send(ctx context.Context, to peer.Endpoint, request kmsg.Request) (kmsg.Response, error) {
	client := peer.NewClient(c.Dial, clientID)
	defer client.Close()
	return client.Do(ctx, to, request)
}

// ask skips the usual greeting, which a broker that is starting would not answer.
func (c *Inspector) ask(ctx context.Context, to peer.Endpoint, q facts.Question) reply {
	patience := c.patience() + q.Watch
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, err := json.Marshal(q)
	if err != nil {
		return reply{from: to, err: err}
	}
	response, err := c.send(ctx, to, &peer.Private{APIKey: facts.Key, Body: body})
	if err == nil {
		answer := new(facts.Answer)
		if json.Unmarshal(response.(*peer.Private).Body, answer) == nil {
			if answer.Denied {
				return reply{from: to, err: denial(q)}
			}
			return reply{Answer: answer, from: to}
		}
	}
	if unsent, ok := errors.AsType[*peer.NotSentError](err); ok {
		return reply{from: to, err: dialFailure(unsent.Cause)}
	}
	if ctx.Err() != nil {
		return reply{from: to, err: fmt.Errorf("accepts connections but gives no answer in %v", patience)}
	}
	if _, err := c.send(ctx, to, kmsg.NewPtrApiVersionsRequest()); err == nil {
		return reply{from: to, err: ErrNotHighwater}
	}
	return reply{from: to, err: errors.New("accepts connections but does not answer as a Kafka broker")}
}

func dialFailure(err error) error {
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("refuses connections")
	case errors.As(err, new(*net.DNSError)):
		return errors.New("does not resolve")
	case timeout != nil && timeout.Timeout():
		return errors.New("cannot be connected to in time")
	}
	return fmt.Errorf("cannot be connected to (%w)", err)
}

// bootstrap returns the first answer of a node that serves, or else the best of those that are starting.
func (c *Inspector) bootstrap(ctx context.Context, q facts.Question) (reply, error) {
	race, finish := context.WithCancel(ctx)
	defer finish()
	replies := make([]reply, len(c.Bootstrap))
	var asking sync.WaitGroup
	for i, address := range c.Bootstrap {
		asking.Go(func() {
			if replies[i] = c.ask(race, peer.Endpoint{Listener: c.Listener, Address: address}, q); replies[i].err == nil && !replies[i].Starting {
				finish()
			}
		})
	}
	asking.Wait()
	if best, found := freshest(replies); found {
		return best, nil
	}
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	var failures []string
	for _, r := range replies {
		if errors.Is(r.err, ErrNotHighwater) || errors.Is(r.err, ErrDenied) {
			return reply{}, fmt.Errorf("%s %w", r.from.Address, r.err)
		}
		failures = append(failures, fmt.Sprint(r.from.Address, " ", r.err))
	}
	return reply{}, fmt.Errorf("%w: %s", ErrNoBroker, cmp.Or(strings.Join(failures, ", and "), "none is known"))
}

// ErrNoBroker says that no bootstrap server answered.
var ErrNoBroker = errors.New("no broker answers")

// freshest picks the answer with the latest metadata, and then the latest news of the quorum.
func freshest(replies []reply) (best reply, found bool) {
	replies = slices.DeleteFunc(slices.Clone(replies), func(r reply) bool { return r.err != nil })
	if len(replies) == 0 {
		return reply{}, false
	}
	return slices.MaxFunc(replies, func(a, b reply) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Term, b.Term), cmp.Compare(a.Controller, b.Controller))
	}), true
}

// askAt asks a broker at an address, and makes sure that it is the one who answers.
func (c *Inspector) askAt(ctx context.Context, to peer.Endpoint, cluster string, id int32, q facts.Question) reply {
	if to.Address == "" {
		return reply{from: to, err: fmt.Errorf("is missing: the node advertises no listener %s", to.Listener)}
	}
	switch r := c.ask(ctx, to, q); {
	case r.err != nil:
		return r
	case r.ClusterID != cluster && r.ClusterID != "":
		return reply{from: to, err: fmt.Errorf("leads to node %d of another cluster, %s", r.Node, r.ClusterID)}
	case r.Node != id:
		return reply{from: to, err: fmt.Errorf("leads to node %d instead", r.Node)}
	default:
		return r
	}
}

// askEach asks brokers at their advertised addresses, side by side.
func (c *Inspector) askEach(ctx context.Context, cluster string, brokers []facts.Broker, q facts.Question) []reply {
	replies := make([]reply, len(brokers))
	var asking sync.WaitGroup
	for i, b := range brokers {
		asking.Go(func() {
			replies[i] = c.askAt(ctx, peer.Endpoint{Listener: b.Listener, Address: b.Address}, cluster, b.ID, q)
		})
	}
	asking.Wait()
	return replies
}
