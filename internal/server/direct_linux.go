//go:build !race

package server

import (
	"cmp"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// directSocket reads and writes a TCP socket without telling Go's scheduler.
// These calls never block, but the scheduler would take a slow one for blocked,
// and wake another thread in its place. Waits, deadlines and Close are still the
// net package's. It allows one reader and one writer at a time.
//
// The race detector learns the order of events from the usual calls, so builds
// with it do without.
type directSocket struct {
	*net.TCPConn
	raw syscall.RawConn

	reading struct {
		attempt func(fd uintptr) bool // bound once, since that allocates
		into    room
		fixed   fixedRoom
		n       int
		err     error
	}
	writing struct {
		attempt func(fd uintptr) bool
		rest    []byte
		err     error
	}
}

// direct returns anything but a plain TCP socket as it is.
func direct(socket net.Conn) net.Conn {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return socket
	}
	s := &directSocket{TCPConn: tcp, raw: raw}
	s.reading.attempt, s.writing.attempt = s.tryRead, s.tryWrite
	return s
}

type fixedRoom []byte

func (r *fixedRoom) offer() []byte { return *r }
func (r *fixedRoom) withdraw()     {}

func (s *directSocket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.reading.fixed = p
	return s.readInto(&s.reading.fixed)
}

func (s *directSocket) readInto(into room) (int, error) {
	r := &s.reading
	r.into, r.n, r.err = into, 0, nil
	err := s.raw.Read(r.attempt)
	r.fixed = nil
	return r.n, cmp.Or(err, r.err)
}

func (s *directSocket) tryRead(fd uintptr) (done bool) {
	r := &s.reading
	n, errno := transfer(unix.SYS_RECVFROM, fd, r.into.offer(), 0)
	switch {
	case errno == unix.EAGAIN:
		r.into.withdraw()
		return false
	case errno != 0:
		r.err = os.NewSyscallError("recvfrom", errno)
	case n == 0:
		r.err = io.EOF
	default:
		r.n = n
	}
	return true
}

func (s *directSocket) Write(p []byte) (int, error) {
	w := &s.writing
	w.rest, w.err = p, nil
	err := s.raw.Write(w.attempt)
	n := len(p) - len(w.rest)
	w.rest = nil
	return n, cmp.Or(err, w.err)
}

func (s *directSocket) tryWrite(fd uintptr) (done bool) {
	w := &s.writing
	for len(w.rest) > 0 && w.err == nil {
		switch n, errno := transfer(unix.SYS_SENDTO, fd, w.rest, unix.MSG_NOSIGNAL); errno {
		case 0:
			w.rest = w.rest[n:]
		case unix.EAGAIN:
			return false
		default:
			w.err = os.NewSyscallError("sendto", errno)
		}
	}
	return true
}

// maxTransferBytes keeps a call short, since the runtime cannot interrupt it.
const maxTransferBytes = 1 << 20

// transfer is recvfrom or sendto, without an address. p must not be empty.
func transfer(call, fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&p[0])),
			uintptr(min(len(p), maxTransferBytes)), flags|unix.MSG_DONTWAIT, 0, 0)
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}
