package memnet

import "time"

// SetLatency makes all bytes that are sent from now on take that long to
// arrive. Without it a whole exchange happens in one instant of fake time.
func (n *Network) SetLatency(latency time.Duration) { n.rewire(func() { n.latency = latency }) }

// Delay adds to the latency of one direction, until HealAll or a Delay of 0.
func (n *Network) Delay(from, to string, delay time.Duration) {
	n.rewire(func() { n.delays[link{from, to}] = delay })
}

// Reset breaks the connections between two hosts, and loses what is on its way.
// It returns how many directions it broke.
func (n *Network) Reset(a, b string) (broken int) {
	n.rewire(func() {
		for s := range n.streams {
			if s.link == (link{a, b}) || s.link == (link{b, a}) {
				s.abort()
				broken++
			}
		}
	})
	return broken
}

// arrival returns when bytes that are sent now are due, or zero for at once.
func (n *Network) arrival(l link) time.Time {
	if delay := n.latency + n.delays[l]; delay > 0 {
		return time.Now().Add(delay)
	}
	return time.Time{}
}

// isDue reports whether p may arrive. If not, the stream advances when it may.
func (s *stream) isDue(p packet) bool {
	if p.due.IsZero() || hasPassed(p.due) {
		return true
	}
	if !s.timed {
		s.timed = true
		time.AfterFunc(time.Until(p.due), func() {
			s.network.mu.Lock()
			defer s.network.mu.Unlock()
			s.timed = false
			s.advance()
		})
	}
	return false
}
