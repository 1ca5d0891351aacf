package txn

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/allowance"
)

func (w *world) limitMemory(bytes int64) *allowance.Pool {
	w.settings.Bytes = &allowance.Pool{Max: bytes, CrowdedAt: bytes / 16}
	w.failOver(0)
	return w.settings.Bytes
}

// churn returns how many of 1,000 new ids are granted.
func (w *world) churn(ctx context.Context) (granted int) {
	for i := range 1000 {
		if code := w.InitProducerID(ctx, initRequest(fmt.Sprintf("%04d", i), nobody)).ErrorCode; code == 0 {
			granted++
		} else {
			w.want(code, kerr.PolicyViolation)
		}
	}
	return granted
}

func TestAConnectionThatChurnsIDsIsRefusedWhileOthersAreServed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.limitMemory(1600 * idBytes)
		if granted := w.churn(allowance.WithTab(ctx)); granted < 99 || granted > 110 {
			t.Errorf("it got %d ids", granted)
		}
		w.want(w.InitProducerID(allowance.WithTab(ctx), initRequest(testID, nobody)).ErrorCode, nil)
	})
}

func TestIdleIDsMakeRoomButAnOpenTransactionStays(t *testing.T) {
	inWorld(t, func(w *world) {
		memory := w.limitMemory(80 * idBytes)
		request := initRequest(testID, nobody)
		request.TransactionTimeoutMillis = int32(expiration.Milliseconds())
		reply := w.InitProducerID(ctx, request)
		p := producer{reply.ProducerID, reply.ProducerEpoch}
		if granted := w.churn(ctx); granted < 65 || granted > 70 {
			t.Errorf("%d ids were granted", granted)
		}
		w.add(p, t0, nil)
		w.want(w.InitProducerID(ctx, initRequest("late", nobody)).ErrorCode, kerr.PolicyViolation)

		w.advance(earlyExpiration)
		w.want(w.InitProducerID(ctx, initRequest("late", nobody)).ErrorCode, nil)
		w.wantState(ongoing)

		memory.Add(memory.Max) // Other shards have it all.
		w.add(p, t1, kerr.PolicyViolation)
		w.end(keeping, p, commit, nil)
		w.settle()
		w.wantState(completeCommit)
		w.equal(memory.Used()-memory.Max, int64(2*idBytes+len(testID+"late")))
	})
}
