package server

import (
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"highwater/internal/bufpool"
)

// flush sends everything. Only the first failure is reported.
func (o *Output) flush() (err error) {
	if len(o.B) > 0 && !o.broken {
		err = o.send()
		o.broken = err != nil
	}
	o.release()
	o.unread.repay()
	clear(o.splices)
	o.splices = o.splices[:0]
	return err
}

func (o *Output) send() error {
	if err := o.unread.hold(o.memory()); err != nil {
		return err
	}
	if len(o.splices) > 0 {
		// Or each piece would be a packet of its own, and wake the peer.
		cork(o.socket, true)
		defer cork(o.socket, false)
		promiseMore(o.socket, o.unread.portion() == copyBytes)
	}
	sent := 0
	for _, s := range o.splices {
		if err := o.write(o.B[sent:s.at]); err != nil {
			return err
		}
		if err := o.sendRegion(s.region, s.length); err != nil {
			return err
		}
		sent = s.at
	}
	for _, s := range o.splices {
		if !s.region.Intact() {
			return errRegionChanged
		}
	}
	promiseMore(o.socket, false)
	return o.write(o.B[sent:])
}

// memory returns what a send holds while it is blocked, besides a part of a region.
func (o *Output) memory() int {
	if s, ok := o.socket.(*tlsSocket); ok && (s.more || len(o.B) > recordBytes) {
		return cap(o.B) + gatherBytes
	}
	return cap(o.B)
}

func (o *Output) sendRegion(region Region, length int) error {
	file, offset := region.File()
	o.renewDeadline()
	sent, err := sendFile(o.socket, file, offset, length, o.unread)
	switch {
	case !region.Intact():
		return errRegionChanged
	case errors.Is(err, syscall.EIO), errors.Is(err, io.ErrUnexpectedEOF): // No socket gives these.
		return region.ReadFailed(err)
	case !errors.Is(err, errors.ErrUnsupported):
		return err
	}
	chunk := bufpool.Get(min(length, o.unread.portion()))
	defer chunk.Release()
	if err := o.unread.hold(o.memory() + cap(chunk.B)); err != nil {
		return err
	}
	for sent < length {
		part := chunk.B[:min(len(chunk.B), length-sent)]
		if err := readRegion(part, region, sent); err != nil {
			return err
		}
		if err := o.write(part); err != nil {
			return err
		}
		sent += len(part)
	}
	return nil
}

// write goes in pieces, so that a client's progress shows in every round.
func (o *Output) write(data []byte) error {
	for piece := range slices.Chunk(data, min(max(len(data)/(2*paceParts), leastPieceBytes), paceBytes/2)) {
		o.renewDeadline()
		if _, err := o.socket.Write(piece); err != nil {
			return err
		}
		o.unread.sent(len(piece))
	}
	return nil
}

// renewDeadline leaves the next write at least half of patience. Renewing at
// every write would cost a timer update each.
func (o *Output) renewDeadline() {
	o.lastWrite = time.Now()
	if o.deadline.Before(o.lastWrite.Add(o.patience / 2)) {
		o.deadline = o.lastWrite.Add(o.patience)
		_ = o.socket.SetWriteDeadline(o.deadline) // On a closed socket the write fails too.
	}
}

// peerIsGone reports whether a write failed only because nobody is listening.
func peerIsGone(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe)
}
