package server

import "time"

const (
	// maxControlFrameBytes caps a client's frame that carries no records. Such
	// a frame can decode to more than twenty times its size.
	maxControlFrameBytes = 4 << 20

	// maxNodeFrameBytes caps another node's frame. No setting lowers it, so that
	// a limit meant for clients cannot stop the cluster.
	maxNodeFrameBytes = 128 << 20

	// defaultQueuedRequestBytes is the node's budget for frames, unless set.
	defaultQueuedRequestBytes = 128 << 20

	// maxPipelined is how many replies one connection may have outstanding.
	maxPipelined = 64

	// homeBytes is the buffer that a connection keeps while idle. Frames that
	// fit in it need nothing from the budget.
	homeBytes = 2 << 10

	// windowBytes is the least that a connection borrows for a larger frame. What
	// the frame leaves free is filled with the frames behind it.
	windowBytes = 128 << 10

	// coalesceBytes is how much of ready replies may wait to share one write.
	coalesceBytes = 64 << 10

	// sendfileBytes is the size from which a region is cheaper to send from its
	// file than to copy.
	sendfileBytes = 32 << 10

	// copyBytes bounds the records that one reply holds in memory.
	copyBytes = 256 << 10

	// stallTimeout is how long a client may be silent in the middle of a frame,
	// for which it holds a part of the budget.
	stallTimeout = 30 * time.Second

	// lingerTimeout is how long a closing connection may take to deliver the
	// replies that it still owes.
	lingerTimeout = 5 * time.Second

	forever = 100 * 365 * 24 * time.Hour
)
