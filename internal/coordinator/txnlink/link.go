// Package txnlink carries the requests of transactions between brokers: a
// leader's question to the coordinator, and the coordinator's markers to the
// leaders. What is meant for this broker itself skips the network.
package txnlink

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
)

const (
	requestTimeout = 10 * time.Second
	// maxIdleClients bounds the connections kept to each broker.
	maxIdleClients = 8
)

const clientID = "broker-%d-transactions"

var clientIDs = regexp.MustCompile("^" + strings.Replace(clientID, "%d", `\d+`, 1) + "$")

// IsClientID reports whether a connection calls itself a Link's. Clients use the
// same APIs, so nothing else tells them apart. Anybody can take the name.
func IsClientID(id string) bool { return clientIDs.MatchString(id) }

// Settings say who this broker is.
type Settings struct {
	NodeID              int32
	InterBrokerListener string
}

// Link is one broker's end.
type Link struct {
	settings Settings
	replicas *replicamanager.Manager
	dial     peer.Dialer
	// Local is this broker's own coordinator. Set it before any request arrives.
	Local replicamanager.Verifier

	ctx     context.Context
	cancel  context.CancelFunc
	senders sync.WaitGroup

	mu       sync.Mutex
	idle     map[int32][]*peer.Client
	outboxes map[int32][]*delivery // a broker is listed while its sender runs
}

// New returns a Link with no connections.
func New(s Settings, replicas *replicamanager.Manager, dial peer.Dialer) *Link {
	l := &Link{settings: s, replicas: replicas, dial: dial, idle: map[int32][]*peer.Client{}, outboxes: map[int32][]*delivery{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Close ends its goroutines and connections. Close its users first.
func (l *Link) Close() {
	l.cancel()
	l.senders.Wait()
	l.mu.Lock()
	idle := l.idle
	l.idle = nil
	l.mu.Unlock()
	for _, clients := range idle {
		for _, client := range clients {
			client.Close()
		}
	}
}

// ask sends one request to a broker, and gives up once that broker is fenced.
func (l *Link) ask(ctx context.Context, node int32, request kmsg.Request) (kmsg.Response, error) {
	broker := l.replicas.Images.Load().Broker(node)
	if broker == nil {
		return nil, fmt.Errorf("broker %d is not registered", node)
	}
	listener, ok := broker.Listener(l.settings.InterBrokerListener)
	if !ok {
		return nil, fmt.Errorf("broker %d has no listener %s", node, l.settings.InterBrokerListener)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		defer cancel()
		_, _ = l.replicas.Images.Await(ctx, func(image *metadata.Image) bool { return !image.Broker(node).Active() })
	})

	client := l.borrow(node)
	defer l.giveBack(node, client)
	return client.Do(ctx, peer.Endpoint{Listener: listener.Name, Address: listener.Address()}, request)
}

func (l *Link) borrow(node int32) *peer.Client {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.idle[node]) - 1; last >= 0 {
		client := l.idle[node][last]
		l.idle[node] = l.idle[node][:last]
		return client
	}
	return peer.NewClient(l.dial, fmt.Sprintf(clientID, l.settings.NodeID))
}

func (l *Link) giveBack(node int32, client *peer.Client) {
	l.mu.Lock()
	keep := l.idle != nil && len(l.idle[node]) < maxIdleClients
	if keep {
		l.idle[node] = append(l.idle[node], client)
	}
	l.mu.Unlock()
	if !keep {
		client.Close()
	}
}
