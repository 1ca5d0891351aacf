package controller

import (
	"context"
	"time"

	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
)

// keepVigil tells the roster as soon as one registration's process is gone, or
// back, until ctx ends. Its probes wait for nothing that the broker is doing.
func (t *tenure) keepVigil(ctx context.Context, b *metadata.Broker) {
	peer.Vigil{
		Ask: func(ctx context.Context, client *peer.Client) error {
			answer, err := client.Probe(ctx, endpointOf(b), nil)
			if err == nil && answer.Incarnation != b.Incarnation {
				return peer.ErrReplaced
			}
			return err
		},
		Report: func(gone error) { t.roster.noteGone(b, gone, time.Now()) },
	}.Keep(ctx, peer.NewClient(t.dial, "controller-vigil"))
}

// noteGone records why b's process is taken to be gone, or nil if it answers.
func (r *roster) noteGone(b *metadata.Broker, gone error, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, now)
	if (s.gone == nil) != (gone == nil) {
		r.news.Store(struct{}{})
	}
	s.gone = gone
}

// inherit holds against the broker on the former controller's node what the
// quorum saw of that node, which is the same process. It is not given a second
// grace, nor a session that begins long after it fell silent. A third of a
// session is always left to it, to find the new controller in.
func (r *roster) inherit(im *metadata.Image, former quorum.Predecessor, now time.Time) {
	b := im.Broker(former.NodeID)
	if b == nil || former.LastHeard.IsZero() || endpointOf(b) != former.Endpoint {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.session(b, now)
	s.gone = former.Gone
	s.silentBefore = min(now.Sub(former.LastHeard), r.sessionTimeout*2/3)
}
