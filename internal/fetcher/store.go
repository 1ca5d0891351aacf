package fetcher

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
)

var errNoWholeBatch = errors.New("the leader sent no whole batch of its epoch")

// store acts on the leader's answer for one partition.
func (f *replicaFetcher) store(ctx context.Context, to peer.Endpoint, state *followed, reply answer) error {
	state.moved, state.stored = true, 0
	switch {
	case errors.Is(reply.err, kerr.OffsetOutOfRange):
		start, end, err := f.source.span(ctx, to, state)
		if err == nil {
			err = state.partition.Realign(state.cursor, start, end)
		}
		// Pausing even after a success keeps a puzzling leader from spinning us.
		return errors.Join(reply.err, err)
	case reply.err != nil:
		return reply.err
	case reply.diverging != kafka.NoEpochEnd:
		return state.partition.Reconcile(state.cursor, reply.diverging)
	}
	// A log that is empty at the leader's start may begin with a batch from before it.
	f.startsRose = f.startsRose || reply.Start > state.cursor.Start || reply.Start > 0 && reply.Start == state.cursor.End
	stored, err := state.partition.Replicate(state.cursor, reply.Fetched)
	if state.stored = stored; err == nil && stored == 0 && len(reply.Records) > 0 {
		return errNoWholeBatch
	}
	if rebuild := state.partition.Rebuild(); rebuild != nil && err == nil {
		return rebuild.Measure(state.cursor.LeaderEpoch, func() (kafka.Offset, error) {
			_, end, err := f.source.span(ctx, to, state)
			return end, err
		})
	}
	return err
}

func (f *replicaFetcher) setAside(state *followed, err error) {
	state.retryAt = time.Now().Add(state.backoff.Next())
	if err.Error() == state.lastError {
		return
	}
	state.lastError = err.Error()
	level := zap.WarnLevel
	if isRoleChange(err) {
		level = zap.DebugLevel
	}
	f.logger.Log(level, "cannot replicate a partition; retrying", zap.Stringer("partition", state.partition.Name()), zap.Error(err))
}

// isRoleChange reports whether err only says that one of the two brokers has
// not had its latest orders yet.
func isRoleChange(err error) bool {
	switch kafka.ErrorCode(err) {
	case kerr.NotLeaderForPartition.Code, kerr.FencedLeaderEpoch.Code, kerr.UnknownLeaderEpoch.Code,
		kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code, kerr.InconsistentTopicID.Code:
		return true
	}
	return errors.Is(err, partition.ErrStaleReply) || errors.Is(err, partition.ErrNotCaughtUp)
}
