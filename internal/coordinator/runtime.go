package coordinator

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
)

// Settings configure a Runtime.
type Settings struct {
	Topic         string
	CommitTimeout time.Duration
	Codec         record.Codec
}

// Runtime runs one Machine for each partition of its topic that this broker leads.
type Runtime[M Machine] struct {
	settings   Settings
	replicas   *replicamanager.Manager
	newMachine func(partition int32) M
	logger     *zap.Logger
	running    sync.WaitGroup

	mu     sync.Mutex
	shards map[int32]*shard[M] // nil once closed
}

// New returns a Runtime that follows the roles of replicas. Call it before the
// broker registers.
func New[M Machine](s Settings, replicas *replicamanager.Manager, newMachine func(partition int32) M, logger *zap.Logger) *Runtime[M] {
	r := &Runtime[M]{settings: s, replicas: replicas, newMachine: newMachine, logger: logger, shards: map[int32]*shard[M]{}}
	replicas.Listen(r)
	return r
}

// Won implements replicamanager.RoleListener. Every epoch loads anew, since
// another broker may have led in between.
func (r *Runtime[M]) Won(name kafka.TopicPartition, epoch kafka.LeaderEpoch) {
	r.Lost(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if name.Topic == r.settings.Topic && r.shards != nil {
		s := newShard(r, name, epoch)
		r.shards[name.Partition] = s
		r.running.Go(s.run)
	}
}

// Lost implements replicamanager.RoleListener.
func (r *Runtime[M]) Lost(name kafka.TopicPartition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.shards[name.Partition]; s != nil && name.Topic == r.settings.Topic {
		s.stop()
		delete(r.shards, name.Partition)
	}
}

// Close unloads every machine, and waits for that.
func (r *Runtime[M]) Close() {
	r.mu.Lock()
	for _, s := range r.shards {
		s.stop()
	}
	r.shards = nil
	r.mu.Unlock()
	r.running.Wait()
}

// Do runs command on the machine that holds key. It then waits until all that
// has been written there is committed, so that a read too exposes nothing that
// could be lost. Unless that fails, it returns command's error.
func (r *Runtime[M]) Do(ctx context.Context, key string, command func(M, *Step) error) error {
	s := r.shardFor(key)
	if s == nil {
		return kerr.NotCoordinator
	}
	return s.do(ctx, command)
}

// shardFor returns the shard that holds key, or nil if that is not led here.
func (r *Runtime[M]) shardFor(key string) *shard[M] {
	topic := r.replicas.Images.Load().Topic(r.settings.Topic)
	if topic == nil {
		return nil
	}
	return r.shard(PartitionFor(key, len(topic.Partitions)))
}

func (r *Runtime[M]) shard(partition int32) *shard[M] {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shards[partition]
}

// Each is Do on every partition that is led here, in turn.
func (r *Runtime[M]) Each(ctx context.Context, command func(M, *Step) error) error {
	r.mu.Lock()
	shards := slices.SortedFunc(maps.Values(r.shards), func(a, b *shard[M]) int { return a.name.Compare(b.name) })
	r.mu.Unlock()
	for _, s := range shards {
		if err := s.do(ctx, command); err != nil && !errors.Is(err, kerr.NotCoordinator) {
			return err
		}
	}
	return nil
}

// PartitionFor returns the partition that holds key. It is Kafka's choice, by
// Java's hash of the string, which tools rely on.
func PartitionFor(key string, partitions int) int32 {
	var hash int32
	units := make([]uint16, 0, 2)
	for _, c := range key {
		for _, unit := range utf16.AppendRune(units, c) {
			hash = 31*hash + int32(unit)
		}
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % int32(partitions)
}
