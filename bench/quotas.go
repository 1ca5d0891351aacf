package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
)

const (
	quotaRate   = 2 * mib // a second
	quotaWindow = 30 * time.Second
)

// quotaShares holds the outcome of the one run that two rows share.
var quotaShares struct{ produced, fetched float64 }

// shareOfQuota makes a row of one of quotaShares. Both are measured side by
// side, each on a broker of its own.
func shareOfQuota(share *float64) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (float64, error) {
		var produceErr, fetchErr error
		if *share == 0 {
			produce := underQuota(metadata.ProducerByteRate, func(l *load) error { return l.produce(fetchBytes) })
			fetch := underQuota(metadata.ConsumerByteRate, (*load).fetchAll)
			var both sync.WaitGroup
			both.Go(func() { quotaShares.produced, produceErr = runTrial(ctx, produce, l.startBroker) })
			both.Go(func() { quotaShares.fetched, fetchErr = runTrial(ctx, fetch, l.startBroker) })
			both.Wait()
		}
		return *share, errors.Join(produceErr, fetchErr)
	}
}

// underQuota repeats move, which moves fetchBytes, from the moment that a quota
// is set. The load ignores throttle times, so the broker alone holds it back.
func underQuota(kind metadata.QuotaKind, move func(*load) error) trial {
	return func(ctx context.Context, s *server) (float64, error) {
		l, err := connect(ctx, s)
		if err != nil {
			return 0, err
		}
		defer l.close()
		if err := l.produce(fetchBytes); err != nil {
			return 0, err
		}
		if err := l.setQuota(kind); err != nil {
			return 0, err
		}
		// Twice the allowance is enough to show a quota that does not hold.
		start, moved := time.Now(), 0.0
		for ; time.Since(start) < quotaWindow && moved < 2*quotaRate*quotaWindow.Seconds(); moved += fetchBytes {
			if err := move(l); err != nil {
				return 0, err
			}
		}
		return moved / time.Since(start).Seconds() / quotaRate, nil
	}
}

func (l *load) setQuota(kind metadata.QuotaKind) error {
	request := &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user"}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: string(kind), Value: quotaRate}},
	}}}
	if err := l.send(encode(request)); err != nil {
		return err
	}
	var reply kmsg.AlterClientQuotasResponse
	if err := l.receive(&reply); err != nil {
		return err
	}
	return kerr.ErrorForCode(reply.Entries[0].ErrorCode)
}
