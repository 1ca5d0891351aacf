package memnet

import (
	"sync"
	"time"
)

const (
	// BufferBytes is how far a writer may run ahead of its reader.
	BufferBytes = 4 << 20
	// maxPacketBytes is how much of a write travels as one piece.
	maxPacketBytes = 1 << 20
)

// stream is one direction of a connection. Packets are first in flight, where
// cuts and holds can stop them, and then arrived, where only the reader matters.
type stream struct {
	network *Network
	link    link
	reverse *stream
	changed *sync.Cond

	inFlight []packet
	arrived  [][]byte
	buffered int // bytes in both

	writing      bool // a Write is under way; whoever set it owns framer
	framer       framer
	writerClosed bool // the close is in flight, behind every packet
	ended        bool // the close has arrived
	readerClosed bool
	reset        bool
	timed        bool // a timer will advance the stream
}

// packet never spans two frames, so holding a frame delays nothing before it.
type packet struct {
	data []byte
	hold *Hold
	due  time.Time
}

func newStream(n *Network, l link) *stream {
	s := &stream{network: n, link: l, changed: sync.NewCond(&n.mu)}
	n.streams[s] = struct{}{}
	return s
}

func (s *stream) send(p packet) {
	p.due = s.network.arrival(s.link)
	s.inFlight = append(s.inFlight, p)
	s.buffered += len(p.data)
	s.advance()
}

// advance delivers all that nothing stops.
func (s *stream) advance() {
	if s.network.isCut(s.link) {
		return
	}
	for len(s.inFlight) > 0 && !s.inFlight[0].hold.isHolding() && s.isDue(s.inFlight[0]) {
		s.arrived = append(s.arrived, s.inFlight[0].data)
		s.inFlight[0] = packet{}
		s.inFlight = s.inFlight[1:]
	}
	if s.readerClosed {
		s.discardArrived()
	}
	if s.writerClosed && len(s.inFlight) == 0 {
		s.ended = true
		delete(s.network.streams, s)
		s.reverse.changed.Broadcast() // its writer now knows that nobody reads
	}
	s.changed.Broadcast()
}

func (s *stream) receive(dst []byte) (n int) {
	for n < len(dst) && len(s.arrived) > 0 {
		copied := copy(dst[n:], s.arrived[0])
		n += copied
		if s.arrived[0] = s.arrived[0][copied:]; len(s.arrived[0]) == 0 {
			s.arrived[0] = nil
			s.arrived = s.arrived[1:]
		}
	}
	s.buffered -= n
	s.changed.Broadcast()
	return n
}

func (s *stream) discardArrived() {
	for _, data := range s.arrived {
		s.buffered -= len(data)
	}
	s.arrived = nil
}

// abort loses what is in flight, and fails both ends.
func (s *stream) abort() {
	s.reset = true
	s.inFlight = nil
	delete(s.network.streams, s)
	s.changed.Broadcast()
}

// wait returns when the stream may have changed, or at the deadline.
func (s *stream) wait(deadline time.Time) {
	if !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), func() {
			s.changed.L.Lock()
			defer s.changed.L.Unlock()
			s.changed.Broadcast()
		}).Stop()
	}
	s.changed.Wait()
}
