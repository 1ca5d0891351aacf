package producerid

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type block = kmsg.AllocateProducerIDsResponse

type controllerFunc func(*kmsg.AllocateProducerIDsRequest) (*block, error)

func (f controllerFunc) Do(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	time.Sleep(time.Millisecond)
	return f(request.(*kmsg.AllocateProducerIDsRequest))
}

func TestConcurrentCallersShareBlocksAndGetDistinctIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var blocks int64
		a := New(controllerFunc(func(*kmsg.AllocateProducerIDsRequest) (*block, error) {
			blocks++
			return &block{ProducerIDStart: 100 * blocks, ProducerIDLen: 3}, nil
		}), 1, func() int64 { return 7 })
		ids := make([]int64, 7)
		var callers sync.WaitGroup
		for i := range ids {
			callers.Go(func() { ids[i], _ = a.Next(t.Context()) })
		}
		callers.Wait()
		if slices.Sort(ids); !slices.Equal(ids, []int64{100, 101, 102, 200, 201, 202, 300}) {
			t.Errorf("got %v", ids)
		}
	})
}

func TestFailuresAreRetriedWithTheCurrentEpoch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var epoch int64
		a := New(controllerFunc(func(req *kmsg.AllocateProducerIDsRequest) (*block, error) {
			switch {
			case req.BrokerEpoch == 1:
				return nil, io.EOF
			case req.BrokerEpoch == 2 || req.BrokerID != 4:
				return &block{ErrorCode: kerr.StaleBrokerEpoch.Code, ProducerIDLen: 1}, nil
			}
			return &block{ProducerIDStart: 50, ProducerIDLen: 1}, nil
		}), 4, func() int64 { epoch++; return epoch })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if id, err := a.Next(ctx); id != 50 || err != nil {
			t.Errorf("got %d, %v", id, err)
		}
	})
}

func TestNoIDComesFromABadBlock(t *testing.T) {
	for name, bad := range map[string]block{
		"refused":     {ErrorCode: kerr.NotController.Code, ProducerIDStart: 20, ProducerIDLen: 5},
		"repeated":    {ProducerIDStart: 10, ProducerIDLen: 5},
		"empty":       {ProducerIDStart: 20},
		"overflowing": {ProducerIDStart: math.MaxInt64, ProducerIDLen: 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			next := block{ProducerIDStart: 10, ProducerIDLen: 1}
			a := New(controllerFunc(func(*kmsg.AllocateProducerIDsRequest) (*block, error) { return &next, nil }), 1, func() int64 { return 1 })
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if id, _ := a.Next(ctx); id != 10 {
				t.Fatalf("the first id is %d", id)
			}
			next = bad
			id, err := a.Next(ctx)
			if id != -1 || err == nil || errors.Is(err, kerr.NotController) != (bad.ErrorCode != 0) {
				t.Errorf("%s: got %d, %v", name, id, err)
			}
		})
	}
}
