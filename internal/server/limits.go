package server

import (
	"cmp"
	"time"
)

// withDefaults fills in the settings that are zero.
func (s Settings) withDefaults() Settings {
	s.MaxControlBytes = cmp.Or(s.MaxControlBytes, 4<<20)
	s.MaxDecodedBytes = cmp.Or(s.MaxDecodedBytes, 32<<20)
	s.MaxInFlight = cmp.Or(s.MaxInFlight, 64)
	s.QueuedRequestBytes = cmp.Or(max(s.QueuedRequestBytes, 0), 128<<20)
	s.UnreadReplyBytes = cmp.Or(s.UnreadReplyBytes, 64<<20)
	s.HandshakeTimeout = cmp.Or(s.HandshakeTimeout, 10*time.Second)
	s.StallTimeout = cmp.Or(s.StallTimeout, 30*time.Second)
	if s.IdleTimeout <= 0 {
		s.IdleTimeout = forever
	}
	return s
}

const (
	// These cap another node's request. No setting lowers them, so that a limit
	// meant for clients cannot stop the cluster.
	maxNodeFrameBytes   = 128 << 20
	maxNodeDecodedBytes = 256 << 20

	// maxGuests connections beyond a limit have guestTime to show that they are
	// nodes, and as many may stay as nodes.
	maxGuests = 128
	guestTime = 2 * time.Second

	// homeBytes is the buffer that a connection keeps while idle. Frames that
	// fit in it need nothing from the budget.
	homeBytes = 2 << 10

	// windowBytes is what a steady client borrows for a smaller frame. What the
	// frame leaves free is filled with the frames behind it.
	windowBytes = 128 << 10

	// A full window grows by a factor of widening, up to maxWideningBytes more.
	widening         = 4
	maxWideningBytes = 8 << 20

	// ordinaryBytes covers the requests of clients on their default settings.
	ordinaryBytes = 2 << 20

	// lightBytes is the weight up to which a request is served without a loan.
	lightBytes = 32 << 10

	// sparingBytes is how much of a reply may be in memory without a loan, and so
	// how much of its records is copied at once while memory is short.
	sparingBytes = 16 << 10

	// coalesceBytes is how much of ready replies may wait to share one write.
	coalesceBytes = 64 << 10

	// leastPieceBytes is the size below which a write is not split.
	leastPieceBytes = 64 << 10

	// sendfileBytes is the size from which a region is cheaper to send from its
	// file than to copy.
	sendfileBytes = 32 << 10

	// copyBytes bounds the records that one reply holds in memory.
	copyBytes = 256 << 10

	// lingerTimeout is how long a closing connection may take to deliver the
	// replies that it still owes.
	lingerTimeout = 5 * time.Second

	forever = 100 * 365 * 24 * time.Hour
)
