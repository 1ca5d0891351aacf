package logstore

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"highwater/internal/allowance"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/topicconfig"
)

// Log is one replica's records.
type Log struct {
	env     Env
	path    string
	topicID kafka.UUID
	config  atomic.Pointer[topicconfig.Config]

	configured      atomic.Bool  // config is the topic's, and not just the broker's defaults
	fullyReplicated atomic.Int64 // an offset
	purged          atomic.Int64 // an offset; changing it needs syncLock

	crowd *allowance.Pool // counts the producers; changing it needs writeLock

	// syncLock orders syncs with each other and with whatever removes data.
	syncLock         iolock.Mutex
	entryIsDurable   bool   // the parent directory's entry for path
	enteredAfter     uint64 // that entry was there once Parent had begun this many syncs
	topicIDIsDurable bool

	// writeLock orders appends and truncations.
	writeLock     iolock.Mutex
	producers     producer.State
	producerCount allowance.Account
	snapshots     []kafka.Offset // of the .snapshot files, ascending
	sealsChanged  bool           // since the newest snapshot, other than by appends
	lastExpiry    time.Time

	mu             sync.Mutex
	err            error      // ErrClosed or the first I/O failure; never cleared
	condemned      bool       // err is from Fail
	generation     uint64     // changes whenever a view goes out of date
	segments       []*segment // never empty; an element is never overwritten
	bounds         Bounds
	transactions   transactions // changing it needs writeLock too, except to settle it
	recent         recentBatches
	epochs         epochCache
	lastBatchEpoch kafka.LeaderEpoch
	synced         Point
	recoveryPoint  kafka.Offset
	unsyncedSince  time.Time // zero if no Sync is owed
	unsettledSince time.Time // likewise for settle
	settledAt      time.Time
	epochsChanged  bool // since the epoch file was written
	filesChanged   bool // since the directory was synced
	needsRepair    bool // some segment's index is suspect
	lastAppend     time.Time
	lastTidy       time.Time
	cleaned        kafka.Offset // see Checkpoint
	cleaningPauses int
	interruptions  uint64 // changes whenever a cleaning in progress must end

	// A follower's high watermark can fall, and the checkpoint may still hold
	// the earlier one. Guarded by mu.
	peakHighWatermark kafka.Offset

	// Guarded by mu.
	hadDamage      bool // some segment has had a hole
	reportedDamage int  // how many Damages OnDamage last heard of
	doubts         []doubt
	lastReads      lastReads
}

func newLog(env Env, path string, cfg *topicconfig.Config) *Log {
	if env.Logger == nil {
		env.Logger = zap.NewNop()
	}
	now := time.Now()
	l := &Log{
		env: env, path: filepath.Clean(path), syncLock: iolock.New(), writeLock: iolock.New(),
		lastBatchEpoch: kafka.NoEpoch, lastExpiry: now, lastTidy: now,
		producerCount: allowance.Account{Pool: env.ProducerIDs}, crowd: newCrowd(),
	}
	l.config.Store(cfg)
	return l
}

// TopicID returns the id of the topic that the log was created for.
func (l *Log) TopicID() kafka.UUID { return l.topicID }

// Path returns the log's directory.
func (l *Log) Path() string { return l.path }

// Config returns the settings in force.
func (l *Log) Config() *topicconfig.Config { return l.config.Load() }

// SetConfig replaces the settings, from the next append on. A log that was
// opened loses no record to retention or compaction before the first call.
func (l *Log) SetConfig(cfg *topicconfig.Config) {
	l.config.Store(cfg)
	l.configured.Store(true)
}

// Size returns the bytes in all .log files.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sizeOf(l.segments)
}

// Close syncs the log and leaves the side files that make the next Open quick.
// Whatever it returns, later calls fail with ErrClosed. Regions stay readable
// until they are released.
func (l *Log) Close() error {
	defer l.Discard()
	return l.exclusively(func() error {
		if err := l.syncForCheckpoint(); err != nil {
			return err
		}
		if err := l.active().closeIndexes(); err != nil {
			return err
		}
		if err := l.snapshotProducers(); err != nil {
			return err
		}
		l.stop()
		return nil
	})
}

// Discard closes the log without syncing. Once it returns, the log changes no
// file, so its directory can be renamed or removed.
func (l *Log) Discard() {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	l.stop()
	l.producerCount.Set(0)
	for _, s := range l.segments {
		s.retire()
	}
}

func (l *Log) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.condemned {
		l.err = ErrClosed
	}
	l.generation++
}

// exclusively runs change with no append or sync in progress. Its error fails
// the log.
func (l *Log) exclusively(change func() error) error {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	return l.failOn(change())
}

// active returns the segment that takes appends. It needs writeLock or mu.
func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }
