// Package dirs owns a node's directories: whose they are, which logs are in
// them, their checkpoints, and whether the last stop was clean.
//
// A directory holds these, in Kafka's formats unless named highwater:
//
//	meta.properties                   the node, cluster and directory ids, and our format version
//	<topic>-<partition>/              a log
//	<topic>-<partition>.<id>-future/  a copy of a log in another directory, to take its place
//	<topic>-<partition>.<id>-delete/  a deleted log, on its way out
//	<topic>-<partition>.<id>-stray/   a log that was set aside, kept for the operator
//	recovery-point-offset-checkpoint  how far each log is known to be synced
//	log-start-offset-checkpoint       where each log starts, if not at zero
//	replication-offset-checkpoint     each log's high watermark
//	cleaner-offset-checkpoint         how far each log has been compacted, if at all
//	.kafka_cleanshutdown              present only between a clean stop and the next load
//	highwater-log-start-checksums     vouches for the log starts, since a wrong one would delete records
//	highwater-metadata/               the Raft state, in the metadata directory only
//
// Anything else is left alone. A crash at any step leaves directories that
// open. A checkpoint may lag its log, but never runs ahead of it and never
// describes an earlier log of the same name.
//
// An I/O error fails its directory until the next start, and nothing in it is
// written or synced again. The other directories go on. A full or hung disk
// fails nothing: see package diskwatch.
//
// Locks are taken in this order: Manager.lifecycle or a partition's name, a
// log's locks for I/O, directory.writing, Manager.mu.
package dirs

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"highwater/internal/allowance"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/diskwatch"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/watch"
)

// Settings configure a Manager.
type Settings struct {
	NodeID    int32
	ClusterID string // if not empty, Claim refuses another cluster's directories

	LogDirs     []string // empty on a node that is only a controller
	MetadataDir string   // may be one of LogDirs; the first of them if empty

	Defaults           *topicconfig.Config // what a loaded log has until it is told its topic's
	ProducerExpiry     time.Duration
	ProducerIDs        *allowance.Pool // may be nil
	CheckpointInterval time.Duration   // for recovery points and log starts; a minute if zero
	RetentionInterval  time.Duration   // between searches for segments to remove; five minutes if zero
	RecoveryThreads    int             // per directory, after a crash; one if zero
	MaxOpenFiles       int             // for all logs together; DefaultMaxOpenFiles if zero

	Disks diskwatch.Settings // if zero, no disk is measured or timed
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
	watch    *diskwatch.Watch // lies under fs

	all        []*directory // the log directories, then the metadata directory if it is not one
	logDirs    []*directory
	cleanEpoch int64

	lifecycle  iolock.Mutex    // held by SetClusterID, Load and Close
	closing    context.Context // ends when Close begins
	stop       context.CancelFunc
	workers    sync.WaitGroup // the background goroutines and the calls in progress
	trash      *queue[string]
	casualties *queue[*directory] // with logs that have gone out of service
	faults     *watch.Value[struct{}]
	failed     chan error

	mu        sync.Mutex // guards the rest, and the fields of directory that say so
	phase     phase
	clusterID string
	fatal     error // what failed delivers
	disowned  bool  // see Disown
	preferred map[kafka.TopicPartition]*directory
	busy      map[kafka.TopicPartition]chan struct{} // names being created or retired
}

type phase int

const (
	claimed phase = iota
	loading       // for good, if Load fails
	open
	closed
)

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
// registered, CleanEpoch. There is none unless Load finished, and every
// directory that has failed was excused.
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
	defer m.discardAll()

	if was != open {
		return nil
	}
	if err := m.eachWorkingDir(m.closeLogs); err != nil {
		return err
	}
	return m.markClean(brokerEpoch)
}

func (m *Manager) discardAll() {
	for _, d := range m.logDirs {
		for _, log := range m.contents(d).logs {
			log.Discard()
		}
	}
}

// diskThreads is how many logs of a directory are maintained, closed or cleanly
// opened at once. That is waiting for fsyncs and small reads, which a disk serves
// best together.
const diskThreads = 16

func (m *Manager) closeLogs(d *directory) error {
	var group errgroup.Group
	group.SetLimit(diskThreads)
	for _, log := range m.contents(d).logs {
		group.Go(log.Close)
	}
	if err := group.Wait(); err != nil {
		return m.fail(d, err)
	}
	return m.checkpoint(d, allCheckpoints...)
}

// eachWorkingDir runs do on those log directories at once, as each may be a disk.
func (m *Manager) eachWorkingDir(do func(*directory) error) error {
	var group errgroup.Group
	for _, d := range m.logDirs {
		if m.failure(d) == nil {
			group.Go(func() error { return do(d) })
		}
	}
	return group.Wait()
}
