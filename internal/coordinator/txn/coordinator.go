// Package txn is the transaction coordinator. It keeps each transactional id's
// producer and transaction in __transaction_state, under both of Kafka's
// protocols: in the second (KIP-890), every transaction has an epoch of its own.
//
// A Coordinator translates requests, and a shard, which holds one partition's
// ids, decides them. No reply and no marker leaves before the record behind it
// has committed. Once an outcome has committed, whoever leads the partition
// sends its markers until all are written, and only then may the next
// transaction begin.
package txn

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
)

const (
	// maxIDBytes is the longest transactional id that a record's key can hold.
	maxIDBytes = math.MaxInt16
	// markerPatience is how long a request waits for the previous transaction's
	// markers, which spares its client a back-off.
	markerPatience = 200 * time.Millisecond
)

// MarkerSender carries markers to the leaders of partitions.
type MarkerSender interface {
	// Send blocks until the marker is written to each partition that still
	// exists. It returns early only when ctx ends, or with
	// TRANSACTION_COORDINATOR_FENCED or INVALID_PRODUCER_EPOCH. Bumped says that
	// the marker's epoch is above the transaction's.
	Send(ctx context.Context, marker record.Marker, bumped bool, partitions []kafka.TopicPartition) error
}

// IDs hands out producer ids that were never used.
type IDs interface {
	Next(ctx context.Context) (int64, error)
}

// shards is the coordinator runtime, which tests replace with a single shard.
type shards interface {
	Do(ctx context.Context, key string, command func(*shard, *coordinator.Step) error) error
	Each(ctx context.Context, command func(*shard, *coordinator.Step) error) error
	Close()
}

// Coordinator serves the transaction APIs, at every version, for the ids whose
// partition this broker leads. Its methods block, and put errors in the reply.
type Coordinator struct {
	settings  Settings
	shards    shards
	image     func() *metadata.Image
	ids       IDs
	markers   MarkerSender
	logger    *zap.Logger
	finishing sync.WaitGroup
}

// New returns a Coordinator that follows the roles of replicas. Call it before
// the broker registers.
func New(s Settings, replicas *replicamanager.Manager, ids IDs, markers MarkerSender, logger *zap.Logger) *Coordinator {
	c := &Coordinator{settings: s, image: replicas.Images.Load, ids: ids, markers: markers, logger: logger}
	runtime := coordinator.Settings{Topic: kafka.TransactionsTopic, CommitTimeout: s.CommitTimeout}
	c.shards = coordinator.New(runtime, replicas, c.newShard, logger)
	return c
}

// Close fails the requests that wait, and leaves unsent markers to the next
// coordinator.
func (c *Coordinator) Close() {
	c.shards.Close()
	c.finishing.Wait()
}

// errNeedsID is how a command, which may not block, asks to be run again with a
// fresh producer id.
var errNeedsID = errors.New("a fresh producer id is needed")

// A command decides one request. Its freshID is noID until it has returned errNeedsID.
type command func(sh *shard, s *coordinator.Step, freshID int64) error

// do runs decide on the id's shard, and again whenever what it lacked has come:
// a producer id, or the end of the previous transaction.
func (c *Coordinator) do(ctx context.Context, id string, decide command) error {
	if id == "" || len(id) > maxIDBytes {
		return kerr.InvalidRequest
	}
	freshID, deadline := noID, time.Now().Add(markerPatience)
	for {
		var finished <-chan struct{}
		err := c.shards.Do(ctx, id, func(sh *shard, s *coordinator.Step) error {
			err := decide(sh, s, freshID)
			finished = sh.finishing[id]
			return err
		})
		switch {
		case errors.Is(err, errNeedsID):
			if freshID, err = c.ids.Next(ctx); err != nil {
				return kerr.CoordinatorLoadInProgress
			}
		case errors.Is(err, kerr.ConcurrentTransactions) && closesBy(ctx, finished, deadline):
		default:
			return err
		}
	}
}

func closesBy(ctx context.Context, done <-chan struct{}, deadline time.Time) bool {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-done:
		return time.Now().Before(deadline)
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// errorCode is kafka.ErrorCode for a client that may predate PRODUCER_FENCED.
// No transaction API may answer MESSAGE_TOO_LARGE.
func errorCode(err error, knowsFenced bool) int16 {
	switch {
	case errors.Is(err, kerr.ProducerFenced) && !knowsFenced:
		return kerr.InvalidProducerEpoch.Code
	case errors.Is(err, kerr.MessageTooLarge):
		return kerr.UnknownServerError.Code
	}
	return kafka.ErrorCode(err)
}
