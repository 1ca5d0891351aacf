package logstore

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

var (
	// ErrClosed is returned after Close or Discard. To a client it says that
	// the partition has moved.
	ErrClosed = kafka.Errorf(kerr.NotLeaderForPartition, "the log is closed")

	// ErrIncomplete is returned by Open for a directory whose creation was
	// interrupted. It holds no synced record and no topic id, and can be removed.
	ErrIncomplete = errors.New("the log's creation was interrupted")

	// ErrTruncated is returned for a Region whose bytes may have been replaced.
	ErrTruncated = kafka.Errorf(kerr.NotLeaderForPartition, "the log was truncated during the read")
)

// DamageError reports stored bytes that cannot be what was written. It travels
// as KAFKA_STORAGE_ERROR.
type DamageError struct {
	Path     string
	Position Position
	Reason   string

	segment *segment // in which no hole explains it yet, or nil
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at position %d: %s", e.Path, e.Position, e.Reason)
}

// Unwrap returns the error's wire code.
func (e *DamageError) Unwrap() error { return kerr.KafkaStorageError }

func isDamage(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged
}
