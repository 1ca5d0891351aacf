package server

import (
	"errors"
	"net"
	"os"
	"time"

	"highwater/internal/bufpool"
)

// input buffers a socket's bytes, so that frames are served where they were
// read. It reads into its own small home until a frame needs more, and gives a
// borrowed window back once that is empty, unless more is likely to follow at once.
type input struct {
	socket net.Conn

	buf        []byte // home, or window.B
	start, end int    // the unread part of buf
	window     *bufpool.Buffer
	lender     *share // who is owed len(window.B), if anyone
	pipelined  bool   // since the last reset, a frame had another behind it

	deadline time.Time // the socket's; zero when it must be set anew
	err      error     // why the socket has no more to give

	home [homeBytes]byte
}

func (in *input) unread() []byte { return in.buf[in.start:in.end] }

// discard drops the first unread frame, of that size.
func (in *input) discard(size int) {
	if in.start += size; in.start < in.end {
		in.pipelined = true
	} else if !in.keepsWindow(size) {
		in.reset()
	}
}

// keepsWindow decides on a window that a frame of that size has left empty. From
// home, each burst of a pipelining client would take two reads instead of one.
func (in *input) keepsWindow(size int) bool {
	return in.pipelined && size > homeBytes && len(in.buf) == windowBytes && in.lender != nil && in.lender.hasFree()
}

// reset drops everything unread, and returns home.
func (in *input) reset() {
	in.repay()
	in.window.Release()
	in.buf, in.start, in.end, in.window, in.pipelined = in.home[:], 0, 0, nil, false
}

func (in *input) repay() {
	in.lender.give(len(in.buf))
	in.lender = nil
}

// widen moves what is unread to a window whose size was taken from lender. The
// previous window must have been repaid.
func (in *input) widen(size int, lender *share) {
	window := bufpool.Get(size)
	end := copy(window.B, in.unread())
	in.window.Release()
	in.buf, in.start, in.end, in.window, in.lender = window.B, 0, end, window, lender
}

func (in *input) compact() {
	if in.start > 0 {
		in.start, in.end = 0, copy(in.buf, in.unread())
	}
}

// fill reads until need bytes, which must fit in buf, are unread. After a
// silence as long as patience it returns os.ErrDeadlineExceeded.
func (in *input) fill(need int, patience time.Duration) error {
	in.compact()
	if kept := in.end == 0 && in.window != nil; kept && in.read(time.Now().Add(emptyWindowTimeout)) != nil {
		in.reset()
	}
	for in.end < need {
		if err := in.read(time.Now().Add(patience)); err != nil {
			return err
		}
	}
	return nil
}

// read reads once. An earlier deadline is left on the socket until it fires,
// which spares a busy connection a timer update per read.
func (in *input) read(deadline time.Time) error {
	for in.err == nil {
		if in.deadline.IsZero() || deadline.Before(in.deadline) {
			in.deadline = deadline
			_ = in.socket.SetReadDeadline(deadline) // On a closed socket the read fails too.
		}
		err := in.receive()
		if err == nil {
			return nil
		}
		in.deadline = time.Time{}
		if !time.Now().Before(deadline) {
			return err
		}
	}
	return in.err
}

func (in *input) receive() error {
	n, err := in.socket.Read(in.buf[in.end:])
	in.end += n
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		in.err = err
	}
	if n > 0 {
		return nil
	}
	return err
}

// watch calls hungUp if the peer goes away before stop is called. Meanwhile it
// owns in, and may read ahead and move what is unread.
func (in *input) watch(hungUp func()) (stop func()) {
	in.compact()
	in.deadline = time.Time{}
	_ = in.socket.SetReadDeadline(in.deadline)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for in.err == nil && in.end < len(in.buf) {
			if in.receive() != nil && in.err == nil {
				return // Stopped.
			}
		}
		if in.err != nil || awaitHangUp(in.socket) {
			hungUp()
		}
	}()
	return func() {
		_ = in.socket.SetReadDeadline(time.Unix(1, 0))
		<-done
	}
}
