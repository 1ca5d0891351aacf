package server

import (
	"context"
	"errors"
	"time"

	"highwater/internal/quota"
	"highwater/internal/wait"
)

// gates are a node's. As in Kafka, its broker and its controller count apart.
type gates struct {
	broker, controller *gate
	opened             quota.Bucket
}

func newGates(limits ConnectionLimits) *gates {
	g := &gates{broker: newGate(limits), controller: newGate(limits)}
	g.controller.Total = limits.ForNodes
	g.opened.SetRate(float64(limits.Rate), float64(limits.Rate))
	return g
}

func (g *gates) of(l *Listener) *gate {
	if l.Controller {
		return g.controller
	}
	return g.broker
}

// pacer returns what a listener calls after each connection that it lets in. As
// in Kafka, those that come too fast are not refused, but wait to be accepted.
func (s *Server) pacer(l *Listener) (pause func(context.Context)) {
	var opened quota.Bucket
	opened.SetRate(float64(l.MaxRate), float64(l.MaxRate))
	return func(ctx context.Context) {
		now := time.Now()
		delay := opened.Charge(now, 1)
		if !l.Controller && !l.Reserved && !l.Own {
			delay = max(delay, s.gates.opened.Charge(now, 1))
		}
		if delay > 0 {
			s.noteWait(limitRate, l)
			wait.Sleep(ctx, delay)
		}
	}
}

// enter gives the connection a seat, unless it is past a limit.
func (c *conn) enter() error {
	if c.call.Listener.Own {
		return nil
	}
	c.seat = seat{listener: c.call.Listener, evict: c.evict}
	if err := c.server.gates.of(c.call.Listener).enter(&c.seat, c.call.Identity.Host); err != nil {
		return err
	}
	if beyond := c.seat.beyond; beyond != nil {
		c.trial = time.AfterFunc(guestTime, func() { c.evict(beyond) })
	}
	return nil
}

// befitsGuest reports whether the parsed call is a node's, or a step of a login.
// No handler marks the caller of an errand as a node, so that is done here.
func (c *conn) befitsGuest(route *Route) bool {
	if route.Errand != nil && route.Errand(&c.call) {
		c.call.MarkNode()
		return true
	}
	return c.login.serves(route) || c.classOf(route) == Internal || route.FromNode != nil && route.FromNode(&c.call)
}

// endTrial lets a guest stay once it has passed as a node.
func (c *conn) endTrial() {
	if c.trial != nil && c.isNode() {
		c.trial.Stop()
		c.trial = nil
		c.server.gates.of(c.call.Listener).keep(&c.seat)
	}
}

// leave is the last thing that a connection does.
func (c *conn) leave() {
	if c.trial != nil {
		c.trial.Stop()
	}
	if c.seat.listener != nil {
		c.server.gates.of(c.call.Listener).leave(&c.seat)
	}
	c.evict(nil)
	if reason, evicted := errors.AsType[*refusal](context.Cause(c.alive)); evicted {
		c.server.warn("closing a connection", c.call.Listener, c.call.Remote, reason)
	}
}
