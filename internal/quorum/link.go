package quorum

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"highwater/internal/peer"
	"highwater/internal/wait"
)

const (
	// maxQueuedMessages bounds what waits for one peer. More is dropped, and
	// Raft sends it again.
	maxQueuedMessages = 4 * maxInflightAppends

	clientID = "highwater-quorum"
)

// outgoing is a message on its way.
type outgoing struct {
	to      peer.Endpoint
	message *pb.Message
	token   uint64
}

// link carries Raft's messages to one peer, on one connection.
type link struct {
	queue chan outgoing
	stale wait.Signal // the connection should be replaced
	close context.CancelFunc

	// Only the link's goroutine uses the rest.
	quorum    *Quorum
	clusterID string
	client    *peer.Client
	backoff   peer.Backoff
	snapshot  outgoing
	unsent    []part // of snapshot
}

func (q *Quorum) openLink(clusterID string) *link {
	ctx, cancel := context.WithCancel(q.ctx)
	l := &link{
		queue:     make(chan outgoing, maxQueuedMessages),
		stale:     wait.NewSignal(),
		close:     cancel,
		quorum:    q,
		clusterID: clusterID,
		client:    peer.NewClient(q.dial, clientID),
		backoff:   peer.Backoff{Max: q.settings.ElectionTimeout / 4},
	}
	q.workers.Go(func() { l.run(ctx) })
	return l
}

// run sends a snapshot's parts only while nothing else waits, so that
// heartbeats keep flowing however large it is.
func (l *link) run(ctx context.Context) {
	defer l.client.Close()
	for ctx.Err() == nil {
		if len(l.unsent) > 0 && len(l.queue) == 0 {
			l.continueSnapshot(ctx)
			continue
		}
		select {
		case <-ctx.Done():
		case out := <-l.queue:
			l.deliver(ctx, out)
		}
	}
}

func (l *link) deliver(ctx context.Context, out outgoing) {
	// Parts sent on two connections could overtake each other.
	if len(l.unsent) == 0 && len(l.stale) > 0 {
		<-l.stale
		l.client.Close()
	}
	// Read only now: out may have waited since before the peer restarted.
	var committed uint64
	if latest := l.quorum.ownCommit.Load(); latest != nil && latest.term == out.message.GetTerm() {
		committed = latest.index
	}
	from, seen := l.quorum.standing.Load().self, l.quorum.witness.of(out.message.GetTo())
	from.ClusterID = l.clusterID
	parts, err := split(from, committed, out.message)
	for i := range parts {
		parts[i].token, parts[i].seen, parts[i].level = out.token, seen, l.quorum.status.Load().Level
	}
	if err == nil && out.message.GetType() == pb.MsgSnap {
		l.snapshot, l.unsent = out, parts
		return
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		err = l.write(ctx, out.to, parts[i])
	}
	if err != nil {
		l.fail(ctx, out, err)
	}
}

func (l *link) continueSnapshot(ctx context.Context) {
	out := l.snapshot
	if err := l.write(ctx, out.to, l.unsent[0]); err != nil {
		l.snapshot, l.unsent = outgoing{}, nil
		l.fail(ctx, out, err)
		return
	}
	if l.unsent = l.unsent[1:]; len(l.unsent) == 0 {
		l.snapshot, l.unsent = outgoing{}, nil
		_ = l.quorum.post(ctx, func(d *driver) { d.raft.ReportSnapshot(out.message.GetTo(), raft.SnapshotFinish) })
	}
}

func (l *link) write(ctx context.Context, to peer.Endpoint, p part) error {
	ctx, cancel := context.WithTimeout(ctx, l.quorum.networkTimeout())
	defer cancel()
	err := l.client.Send(ctx, to, &peer.Private{APIKey: peer.KeyRaftMessages, Version: wireVersion, Body: p.encode()})
	if err == nil {
		l.backoff.Reset()
	}
	return err
}

// fail gives up on out and on all that waited behind it, which is out of date
// by now, and pauses until the next try is due or the peer shows itself.
func (l *link) fail(ctx context.Context, out outgoing, err error) {
	l.quorum.logger.Debug("cannot reach a quorum member", zap.String("address", out.to.Address), zap.Error(err))
	lost := []*pb.Message{out.message}
	for len(l.queue) > 0 && len(l.stale) == 0 {
		lost = append(lost, (<-l.queue).message)
	}
	_ = l.quorum.post(ctx, func(d *driver) {
		for _, message := range lost {
			d.undelivered(message)
		}
	})
	select {
	case <-ctx.Done():
	case <-l.stale:
	case <-time.After(l.backoff.Next()):
	}
}

// networkTimeout bounds one dial with one write or question. A short election
// timeout must not make a slow name server look like a dead node.
func (q *Quorum) networkTimeout() time.Duration { return max(q.settings.ElectionTimeout, time.Second) }
