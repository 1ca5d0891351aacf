package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"highwater/internal/vfs"
)

// sendFile sends part of a file without copying it, and without using the
// file's position, which other readers share. After errors.ErrUnsupported the
// caller copies what has not been sent.
func sendFile(socket net.Conn, file vfs.File, offset int64, length int, progress *unread) (sent int, err error) {
	to, from := rawConn(socket), rawConn(file)
	if to == nil || from == nil {
		return 0, errors.ErrUnsupported
	}
	var waitErr, sendErr error
	fileErr := from.Control(func(fileFD uintptr) {
		waitErr = to.Write(func(socketFD uintptr) (done bool) {
			for sent < length && sendErr == nil {
				n, err := unix.Sendfile(int(socketFD), int(fileFD), &offset, length-sent)
				switch {
				case n > 0:
					sent += n
					progress.sent(n)
				case err == nil:
					sendErr = fmt.Errorf("sendfile: %w", io.ErrUnexpectedEOF)
				case errors.Is(err, unix.EAGAIN):
					return false
				case errors.Is(err, unix.EINVAL): // The filesystem cannot do it.
					sendErr = errors.ErrUnsupported
				case !errors.Is(err, unix.EINTR):
					sendErr = fmt.Errorf("sendfile: %w", err)
				}
			}
			return true
		})
	})
	return sent, cmp.Or(fileErr, waitErr, sendErr)
}

// cork has the socket hold back packets that are not full, or send them.
func cork(socket net.Conn, hold bool) {
	if raw := rawConn(socket); raw != nil {
		value := 0
		if hold {
			value = 1
		}
		// A failure costs only packets, or else the next write fails too.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_CORK, value) })
	}
}

// awaitHangUp reports true once the peer has closed, even behind unread bytes.
// It reports false at the read deadline, and at once if it cannot tell.
func awaitHangUp(socket net.Conn) bool {
	raw := rawConn(beneathTLS(socket))
	return raw != nil && nil == raw.Read(func(fd uintptr) (done bool) {
		for {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
			if !errors.Is(err, unix.EINTR) {
				return ready > 0
			}
		}
	})
}

// rawConn returns nil unless v is a real socket or file.
func rawConn(v any) syscall.RawConn {
	if conn, ok := v.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return raw
		}
	}
	return nil
}
