package kafka

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// explained is a protocol error with the message that a client should see.
type explained struct {
	kind  *kerr.Error
	cause error
}

func (e *explained) Error() string   { return e.cause.Error() }
func (e *explained) Unwrap() []error { return []error{e.kind, e.cause} }

// Errorf returns an error that matches kind under errors.Is, travels as
// kind's code, and reads as the formatted message.
func Errorf(kind *kerr.Error, format string, args ...any) error {
	return &explained{kind: kind, cause: fmt.Errorf(format, args...)}
}

// ErrorCode returns the wire code of err: 0 for nil, and UNKNOWN_SERVER_ERROR
// for an error that carries none.
func ErrorCode(err error) int16 {
	if err == nil {
		return 0
	}
	if kind, ok := errors.AsType[*kerr.Error](err); ok {
		return kind.Code
	}
	return kerr.UnknownServerError.Code
}

// ErrorMessage returns err's text for a reply's nullable message field.
func ErrorMessage(err error) *string {
	if err == nil {
		return nil
	}
	if kind, bare := err.(*kerr.Error); bare { //nolint:errorlint // A wrapper's own text is the better message.
		return new(kind.Description)
	}
	return new(err.Error())
}
