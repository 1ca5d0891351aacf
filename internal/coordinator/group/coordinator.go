package group

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/auth"
	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/replicamanager"
)

// maxStringBytes is the longest string that every record format can hold.
// Flexible request versions can carry longer ones.
const maxStringBytes = math.MaxInt16

// Caller says where a request came from.
type Caller struct {
	ClientID, Host string
	Identity       auth.Identity
}

// shards is the coordinator runtime, which tests replace with a single shard.
type shards interface {
	Do(ctx context.Context, key string, command func(*shard, *coordinator.Step) error) error
	Each(ctx context.Context, command func(*shard, *coordinator.Step) error) error
	DoInTransaction(
		ctx context.Context, key string, txn replicamanager.Transaction, command func(*shard, *coordinator.Step, coordinator.Transaction) error,
	) error
	Close()
}

// Coordinator serves the group APIs, at every version, for the groups whose
// partition this broker leads. Its methods block, and put errors in the reply.
type Coordinator struct {
	shards shards
	peek   func(context.Context, func(*shard))
	image  func() *metadata.Image
}

// New returns a Coordinator that follows the roles of replicas, and takes the
// markers that they get for __consumer_offsets.
func New(s Settings, replicas *replicamanager.Manager, logger *zap.Logger) *Coordinator {
	settings := coordinator.Settings{Topic: kafka.OffsetsTopic, CommitTimeout: s.CommitTimeout, Codec: s.Codec}
	build := func(int32) *shard { return newShard(s, logger) }
	runtime := coordinator.New(settings, replicas, build, logger)
	replicas.SetMarkerSink(kafka.OffsetsTopic, runtime)
	return &Coordinator{shards: runtime, peek: runtime.Peek, image: replicas.Images.Load}
}

// Close fails the requests that wait, and drops every group from memory.
func (c *Coordinator) Close() { c.shards.Close() }

// do runs command on the group's shard. Offsets may belong to the group "".
func (c *Coordinator) do(ctx context.Context, group string, command func(*shard, *coordinator.Step) error) error {
	if len(group) > maxStringBytes {
		return kafka.Errorf(kerr.InvalidGroupID, "GroupId can't be longer than %d bytes.", maxStringBytes)
	}
	return c.shards.Do(ctx, group, command)
}

// doNamed is do for the APIs that refuse the group "".
func (c *Coordinator) doNamed(ctx context.Context, group string, command func(*shard, *coordinator.Step) error) error {
	if group == "" {
		return kerr.InvalidGroupID
	}
	return c.do(ctx, group, command)
}

// A waiter takes one reply without blocking, perhaps in a later step.
type waiter[T any] chan *T

// await runs command, and returns the reply that its waiter gets, once what
// led to that reply has committed.
func await[T any](ctx context.Context, c *Coordinator, group string, command func(*shard, *coordinator.Step, waiter[T]) error) (*T, error) {
	var (
		home  *shard
		reply *T
		w     = make(waiter[T], 1)
	)
	err := c.doNamed(ctx, group, func(sh *shard, s *coordinator.Step) error {
		home = sh
		err := command(sh, s, w)
		select {
		case reply = <-w:
		default:
		}
		return err
	})
	if err != nil || reply != nil {
		return reply, err
	}
	select {
	case reply = <-w:
	case <-ctx.Done():
		return nil, kerr.CoordinatorNotAvailable
	}
	return reply, c.do(ctx, group, func(sh *shard, _ *coordinator.Step) error {
		if sh != home { // The records may have gone with the old leader epoch.
			return kerr.NotCoordinator
		}
		return nil
	})
}

// errorCode is kafka.ErrorCode for the group APIs, none of which may answer
// MESSAGE_TOO_LARGE.
func errorCode(err error) int16 {
	if errors.Is(err, kerr.MessageTooLarge) {
		return kerr.UnknownServerError.Code
	}
	return kafka.ErrorCode(err)
}

// orZero reads a nullable field.
func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// orNull is the inverse of orZero.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
