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
// borrowed window back as soon as that is empty.
type input struct {
	socket net.Conn

	buf        []byte // home, window.B, or the start of mapping
	start, end int    // the unread part of buf
	window     *bufpool.Buffer
	mapping    []byte
	loan       loan // pays for buf

	deadline time.Time // the socket's; zero when it must be set anew
	err      error     // why the socket has no more to give

	home [homeBytes]byte
}

func (in *input) unread() []byte { return in.buf[in.start:in.end] }

// discard drops the first bytes of what is unread.
func (in *input) discard(bytes int) {
	if in.start += bytes; in.start == in.end {
		in.reset()
	}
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
	in.loan.holder.moved.Add(int64(n))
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
