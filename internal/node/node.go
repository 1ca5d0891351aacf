package node

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"highwater/config"
	"highwater/internal/console"
	"highwater/internal/console/page"
	"highwater/internal/controller"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/server"
	"highwater/internal/server/api"
)

// Node is a broker, a controller, or both.
type Node struct {
	cfg      *config.Config
	env      Env
	security *security
	own      map[peer.Endpoint]*ownListener

	allowances allowances
	dirs       *dirs.Manager
	images     *metadata.Store
	users      *scramUsers
	quorum     *quorum.Quorum
	controller *controller.Controller // nil without the role
	broker     *broker                // nil without the role
	router     *api.Router
	server     *server.Server
	console    *console.Server // nil without an HTTP address
	page       *page.Page      // likewise

	joining  iolock.Mutex // keeps a broker from starting while the node stops
	serving  chan struct{}
	failed   chan error
	stopping atomic.Bool
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
	stop     func() error

	aclsLoaded atomic.Bool
}

// AwaitServing returns once the node serves clients.
func (n *Node) AwaitServing(ctx context.Context) error {
	select {
	case <-n.serving:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *Node) isServing() bool {
	select {
	case <-n.serving:
		return true
	default:
		return false
	}
}

// Ready returns nil if another node may now be restarted, or else why not.
func (n *Node) Ready() error {
	switch status := n.quorum.Status().Load(); {
	case n.stopping.Load():
		return errors.New("the node is stopping")
	case !n.isServing():
		return errors.New("the node is recovering its logs or joining its cluster")
	case status.Leader == kafka.NoNode:
		return errors.New("the node knows of no active controller")
	case n.controller != nil && !status.Retired && !status.Voting:
		return errors.New("the controller does not vote yet")
	case !status.CaughtUp && (n.broker != nil || !status.Retired):
		return errors.New("the node is catching up with the cluster's metadata")
	case n.broker != nil:
		return n.broker.lifecycle.Ready()
	}
	return nil
}

// Image returns the cluster as this node knows it.
func (n *Node) Image() *metadata.Image { return n.images.Image() }

// Quorum returns what this node knows of the quorum.
func (n *Node) Quorum() quorum.Status { return n.quorum.Status().Load() }
