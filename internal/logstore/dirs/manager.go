// Package dirs owns a node's directories: whose they are, which logs are in
// them, their checkpoints, and whether the last stop was clean.
//
// A directory holds these, in Kafka's formats:
//
//	meta.properties                   the node, cluster and directory ids, and our format version
//	<topic>-<partition>/              a log
//	<topic>-<partition>.<id>-delete/  a deleted log, on its way out
//	<topic>-<partition>.<id>-stray/   a log that was set aside, kept for the operator
//	recovery-point-offset-checkpoint  how far each log is known to be synced
//	log-start-offset-checkpoint       where each log starts, if not at zero
//	replication-offset-checkpoint     each log's high watermark
//	cleaner-offset-checkpoint         how far each log has been compacted, if at all
//	.kafka_cleanshutdown              present only between a clean stop and the next load
//	highwater-metadata/               the Raft state, in the metadata directory only
//
// Anything else is left alone. A crash at any step leaves directories that
// open. A checkpoint may lag its log, but never runs ahead of it and never
// describes an earlier log of the same name.
//
// Locks are taken in this order: Manager.lifecycle or a partition's name, a
// log's own locks, directory.writing, Manager.mu.
package dirs

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
)

// Settings configure a Manager.
type Settings struct {
	NodeID    int32
	ClusterID string // if not empty, Claim refuses another cluster's directories

	LogDirs     []string // empty on a node that is only a controller
	MetadataDir string   // may be one of LogDirs; the first of them if empty

	Defaults           *topicconfig.Config // what a loaded log has until it is told its topic's
	ProducerExpiry     time.Duration
	CheckpointInterval time.Duration // for recovery points and log starts; a minute if zero
	RetentionInterval  time.Duration // between searches for segments to remove; five minutes if zero
	RecoveryThreads    int           // per directory; one if zero
	MaxOpenFiles       int           // for all logs together; DefaultMaxOpenFiles if zero
}

// DefaultMaxOpenFiles bounds the files that logs keep open between uses.
const DefaultMaxOpenFiles = 1024

// ErrNotOpen is returned before Load has finished, and once Close has begun.
var ErrNotOpen = kafka.Errorf(kerr.NotLeaderForPartition, "the log directories are not open")

// Manager holds a node's directories from Claim until Close. It is safe for
// concurrent use.
type Manager struct {
	fs       vfs.FS
	settings Settings
	logger   *zap.Logger
	handles  *logstore.HandleCache

	all        []*directory // the log directories, then the metadata directory if it is not one
	logDirs    []*directory
	cleanEpoch int64

	lifecycle iolock.Mutex    // held by SetClusterID, Load and Close
	closing   context.Context // ends when Close begins
	stop      context.CancelFunc
	workers   sync.WaitGroup // the background goroutines and the calls in progress
	rolled    *queue[*logstore.Log]
	trash     *queue[string]
	failed    chan error

	mu        sync.Mutex // guards the rest, and the fields of directory that say so
	phase     phase
	clusterID string
	busy      map[kafka.TopicPartition]chan struct{} // names being created or retired
}

type phase int

const (
	claimed phase = iota
	loading       // for good, if Load fails
	open
	closed
)

// Failed delivers the first I/O error of each directory.
func (m *Manager) Failed() <-chan error { return m.failed }

// fail records that d can no longer be trusted, and returns the error for a
// client. It does not block.
func (m *Manager) fail(d *directory, cause error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if d.failure == nil {
		d.failure = kafka.Errorf(kerr.KafkaStorageError, "log directory %s failed: %w", d.path, cause)
		m.failed <- d.failure // There is room for one from each directory.
	}
	return d.failure
}

func (m *Manager) failure(d *directory) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return d.failure
}

// enter admits a call that writes, which Close then waits for. The caller ends
// it with m.workers.Done.
func (m *Manager) enter() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase != open {
		return ErrNotOpen
	}
	m.workers.Add(1)
	return nil
}

// Close syncs and closes every log, writes the checkpoints, marks the
// directories clean and unlocks them. It cuts a Load in progress short.
//
// The mark carries brokerEpoch or, if that is -1 because the broker never
// registered, CleanEpoch. There is none unless Load finished and nothing failed.
func (m *Manager) Close(brokerEpoch int64) error {
	m.stop()
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()

	was := m.swapPhase(closed)
	if was == closed {
		return nil
	}
	defer m.unlock()
	m.workers.Wait()

	if was != open {
		for _, log := range m.Logs() {
			log.Discard()
		}
		return nil
	}
	if err := m.eachLogDir(m.closeLogs); err != nil {
		return err
	}
	if brokerEpoch == kafka.NoBrokerEpoch {
		brokerEpoch = m.cleanEpoch
	}
	return m.eachLogDir(func(d *directory) error {
		if err := writeCleanMark(m.fs, d.path, brokerEpoch); err != nil {
			return fmt.Errorf("marking %s clean: %w", d.path, err)
		}
		return nil
	})
}

// closeThreads is how many logs of a directory are closed at once. Closing is
// waiting for fsyncs, which a disk serves best together.
const closeThreads = 16

func (m *Manager) closeLogs(d *directory) error {
	var group errgroup.Group
	group.SetLimit(closeThreads)
	for _, log := range m.logsIn(d) {
		group.Go(log.Close)
	}
	if err := group.Wait(); err != nil {
		return m.fail(d, err)
	}
	return m.checkpoint(d, allCheckpoints...)
}

// eachLogDir runs do on all log directories at once, as each may be a disk.
func (m *Manager) eachLogDir(do func(*directory) error) error {
	var group errgroup.Group
	for _, d := range m.logDirs {
		group.Go(func() error { return do(d) })
	}
	return group.Wait()
}
