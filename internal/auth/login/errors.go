package login

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
)

// Error says that something accepted the connection, which then could not be secured.
type Error struct {
	Step  string // TLS, or the mechanism's name
	Cause error
}

func (e *Error) Error() string {
	if errors.Is(e.Cause, io.EOF) {
		return fmt.Sprintf("%s: the server hung up; it is stopping, or its listener has another security protocol", e.Step)
	}
	return fmt.Sprintf("%s: %v", e.Step, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// Refused reports whether one side has turned the other down, so that only a
// change of settings or of users will help. A broken connection is no refusal.
func Refused(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		// These are TLS's alerts. In 1.3, that about our certificate follows the handshake.
		return op.Op == "remote error" || op.Op == "local error"
	}
	for _, broken := range []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, broken) {
			return false
		}
	}
	return errors.As(err, new(*Error))
}
