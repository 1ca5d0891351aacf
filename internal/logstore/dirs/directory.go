package dirs

import (
	"fmt"
	"io"
	"path/filepath"

	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/diskwatch"
)

// directory is one configured directory.
type directory struct {
	path      string
	holdsLogs bool
	holdsRaft bool
	lock      io.Closer // nil until locked
	identity  identity  // zero until it has one; only clusterID and level change, under Manager.lifecycle

	syncSlots chan struct{} // see logstore.Env
	parent    logstore.Parent
	watch     *diskwatch.Dir
	rolled    *queue[*logstore.Log]
	doubted   *queue[*logstore.Log]

	// What Claim found, for Load.
	found        []kafka.TopicPartition
	foundFutures []string
	trash        []string
	fresh        bool // it had no identity
	cleanMark    cleanMark

	writing  iolock.Mutex               // orders the writing of checkpoints, and guards these
	stored   map[checkpointFile]offsets // what the files hold
	unsynced bool                       // their names are not durable yet

	// Guarded by Manager.mu.
	logs     map[kafka.TopicPartition]*logstore.Log
	futures  map[kafka.TopicPartition]*future
	roster   *roster // of both; nil when either has changed
	creating int
	loaded   bool // logs lists all that it holds
	failure  error
	excused  bool // see Manager.Excuse
}

func (m *Manager) newDirectory(path string) *directory {
	return &directory{
		path:      path,
		watch:     m.watch.Add(path),
		rolled:    newQueue[*logstore.Log](),
		doubted:   newQueue[*logstore.Log](),
		syncSlots: make(chan struct{}, maxSyncsAtOnce),
		writing:   iolock.New(),
		stored:    map[checkpointFile]offsets{},
		logs:      map[kafka.TopicPartition]*logstore.Log{},
		futures:   map[kafka.TopicPartition]*future{},
	}
}

func (d *directory) join(name string) string { return filepath.Join(d.path, name) }

// enter adds a log, which shares a failure that came while it was being opened.
// It needs Manager.mu.
func (d *directory) enter(tp kafka.TopicPartition, log *logstore.Log) {
	if d.logs[tp], d.roster = log, nil; d.failure != nil {
		log.Fail(d.failure)
	}
}

// brokenError says that a directory does not work, and not that it is another's.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

func (d *directory) broken(format string, args ...any) error {
	return brokenError{d.refuse(format, args...)}
}

// refuse returns the line that tells the operator why d stops the start.
func (d *directory) refuse(format string, args ...any) error {
	return fmt.Errorf("directory %s %w", d.path, fmt.Errorf(format, args...))
}
