package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/peer"
)

// waitingLogInterval paces the log of a node that finds no leader.
const waitingLogInterval = 5 * time.Second

// fatalError is a reason to stop seeking, where others are reasons to try again.
type fatalError struct{ error }

// seek founds or joins the cluster, and asks around again whenever this node
// has been out of touch for longer than an election should take.
func (q *Quorum) seek(ctx context.Context) error {
	// The stored roster may be the only way left to the quorum.
	if err := q.awaitReplay(ctx); err != nil {
		return err
	}
	for {
		if err := q.seekUntilSettled(ctx); err != nil {
			return err
		}
		for q.awaitSettled(ctx, q.settings.ElectionTimeout) {
			if _, err := q.status.Await(ctx, func(s Status) bool { return !q.settled(s) }); err != nil {
				return err
			}
		}
	}
}

func (q *Quorum) awaitReplay(ctx context.Context) error {
	select {
	case <-q.replayed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.ctx.Done():
		return errStopped
	}
}

// settled reports whether a leader is in touch, and knows us as we are.
func (q *Quorum) settled(s Status) bool { return s.Leader != kafka.NoNode && s.includes(q.introduce()) }

func (q *Quorum) awaitSettled(ctx context.Context, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := q.status.Await(ctx, q.settled)
	return err == nil
}

func (q *Quorum) seekUntilSettled(ctx context.Context) error {
	backoff := peer.Backoff{Max: q.settings.ElectionTimeout / 8}
	logged := time.Now()
	for ctx.Err() == nil {
		pause := q.settings.ElectionTimeout
		if err := q.seekOnce(ctx); err != nil {
			if fatal, ok := errors.AsType[fatalError](err); ok {
				return fatal.error
			}
			if time.Since(logged) >= waitingLogInterval {
				logged = time.Now()
				q.logger.Warn("waiting for the quorum", zap.Error(err))
			}
			pause = backoff.Next()
		}
		if q.awaitSettled(ctx, pause) {
			return nil
		}
	}
	return ctx.Err()
}

// seekOnce returns nil if this node has founded the cluster or been admitted.
func (q *Quorum) seekOnce(ctx context.Context) error {
	status := q.status.Load()
	s := q.survey(ctx, status, q.standing.Load().outdated)
	if err := q.settings.checkLevel(s.level()); err != nil {
		return fatalError{err}
	}
	if outdated, err := q.heedSurvey(ctx, s); err != nil {
		return err
	} else if outdated {
		s.own.Outdated = true
		return q.remedyOutdated(ctx, s)
	}
	if leader, clusterID, found := s.leader(); found {
		err := q.join(ctx, leader, clusterID)
		if _, fatal := errors.AsType[fatalError](err); err != nil && !fatal {
			// That leader may hang, and then it takes our vote to replace it.
			err = errors.Join(err, q.ruleOutTwins(ctx, s))
		}
		return err
	}
	if err := s.mismatch(len(status.Members) > 0); err != nil {
		return fatalError{err}
	}
	if err := q.ruleOutTwins(ctx, s); err != nil {
		return err
	}
	if status.ClusterID == "" && !q.settings.WasMember {
		listed, clusterID, err := s.founding()
		if err != nil {
			return err
		}
		clusterID = cmp.Or(clusterID, kafka.NewUUID().String())
		return q.bind(ctx, func(d *driver) error { return d.found(clusterID, listed, s.foundingLevel()) })
	}
	if len(status.Members) == 0 && s.irreplaceable() {
		loss := fmt.Errorf("this node belongs to cluster %s, but has lost that cluster's metadata in %s", s.wanted, q.storeName)
		return fatalError{irreplaceableError(cmp.Or(q.damage, loss))}
	}
	return errors.New("no listed controller knows a leader")
}

// bind has the driver store a cluster id, and waits until it is published.
func (q *Quorum) bind(ctx context.Context, store func(*driver) error) error {
	if err := q.post(ctx, func(d *driver) { d.fatal = store(d) }); err != nil {
		return err
	}
	_, err := q.status.Await(ctx, func(s Status) bool { return s.ClusterID != "" })
	return err
}

func (q *Quorum) join(ctx context.Context, leader peer.Endpoint, clusterID string) error {
	// Our Raft id must be durable before the cluster learns it.
	if q.status.Load().ClusterID == "" {
		if err := q.bind(ctx, func(d *driver) error { return d.adopt(clusterID) }); err != nil {
			return err
		}
	}
	reply, err := q.ask(ctx, leader, question{From: q.introduce(), Join: true})
	switch {
	case err != nil:
		return err
	case reply.Refusal != "":
		return fatalError{fmt.Errorf("cluster %s refuses this node: %s", clusterID, reply.Refusal)}
	case !reply.Admitted:
		return fmt.Errorf("the node at %s cannot admit members now", leader.Address)
	}
	return q.clearOfTwins(ctx)
}

// survey asks all the listed nodes and known controllers at once. Unless it is to
// be thorough, it waits only a moment for the others once a leader has answered:
// one of them may hang, but another may be alone in knowing that our store is old.
func (q *Quorum) survey(ctx context.Context, status Status, thorough bool) survey {
	own := q.answer(true)
	s := survey{self: own.From, own: own, wanted: cmp.Or(status.ClusterID, q.settings.ClusterID), findings: q.addresses(status)}
	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	lastCall := time.AfterFunc(math.MaxInt64, stopAsking)
	defer lastCall.Stop()
	var askers sync.WaitGroup
	for i := range s.findings {
		f := &s.findings[i]
		askers.Go(func() {
			f.answer, f.err = q.identify(asking, f.seed, question{From: s.self, Survey: true, Seen: own.Seen})
			if !s.isOther(*f) {
				return
			}
			from := f.answer.From
			_ = q.post(ctx, func(d *driver) { d.greet(from, nil) })
			if f.answer.Leads && s.isOurs(from.ClusterID) && !thorough {
				lastCall.Reset(q.settings.ElectionTimeout / 8)
			}
		})
	}
	askers.Wait()
	return s
}

// addresses returns a blank finding for each address worth asking.
func (q *Quorum) addresses(status Status) (findings []finding) {
	for _, seed := range q.settings.Seeds {
		findings = append(findings, finding{seed: seed, listed: true})
	}
	members := status.Members
	if len(members) == 0 {
		members = q.standing.Load().former
	}
	for _, m := range members {
		asked := slices.ContainsFunc(findings, func(f finding) bool { return f.seed.Address == m.Endpoint.Address })
		here := m.RaftID == status.RaftID && m.Endpoint == q.self.Endpoint
		if m.IsController && !here && !asked {
			findings = append(findings, finding{seed: Seed{NodeID: m.NodeID, Address: m.Endpoint.Address}})
		}
	}
	return findings
}

// identify asks who is at seed. A seed with our own id is us, unless another
// process answers there: a node cannot always reach itself by its public name.
func (q *Quorum) identify(ctx context.Context, seed Seed, asked question) (answer, error) {
	self := asked.From
	if seed.Address == self.Endpoint.Address && (seed.NodeID == self.NodeID || seed.NodeID == kafka.NoNode) {
		return answer{From: self}, nil
	}
	reply, err := q.ask(ctx, peer.Endpoint{Listener: q.settings.ControllerListener, Address: seed.Address}, asked)
	if err != nil && seed.NodeID == self.NodeID && self.IsController {
		return answer{From: self}, nil
	}
	return reply, err
}
