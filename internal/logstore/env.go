package logstore

import (
	"time"

	"go.uber.org/zap"

	"highwater/internal/allowance"
	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Env is what the logs of one directory share. The callbacks are optional, and
// run with one of the log's locks held: they may use its accessors, but must not
// change, sync or close it.
type Env struct {
	FS      vfs.FS
	Handles *HandleCache
	Logger  *zap.Logger

	// Parent, if not nil, lets the logs share the syncs of the directory that holds them.
	Parent *Parent
	// Space, if not nil, can refuse a write before the disk has to.
	Space Space
	// SyncSlots, if not nil, bounds by its capacity the Syncs in progress.
	SyncSlots chan struct{}

	// ProducerExpiry is how long a silent producer is remembered; 0 is for ever.
	ProducerExpiry time.Duration
	// ProducerIDs, if not nil, counts and limits the producers of all logs.
	ProducerIDs *allowance.Pool

	// OnFailure hears of an open log's first I/O error. It must not block.
	OnFailure func(error)
	// OnRoll hears that a segment was sealed and wants a Sync. It must not block.
	OnRoll func(*Log)
	// OnDamage hears that Damage has grown or shrunk, though not what Open found.
	// It must not block.
	OnDamage func(*Log)
	// OnDoubt hears that the log wants a CheckDoubts. It must not block.
	OnDoubt func(*Log)
	// SaveCheckpoint must store the log's Checkpoint durably. It is called when
	// a truncation has lowered it, before any file is cut, and around a cleaning.
	SaveCheckpoint func(*Log) error
}

// Checkpoint is what a log's directory remembers about it. It may lag.
type Checkpoint struct {
	// Clean says that the log was closed, and so needs no recovery.
	Clean                               bool
	RecoveryPoint, Start, HighWatermark kafka.Offset
	// Cleaned is the offset below which each key has one record at most.
	Cleaned kafka.Offset
}
