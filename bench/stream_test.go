package main

import (
	"context"
	"strings"
	"testing"
)

func TestAStreamNoticesSurplusAndChangedData(t *testing.T) {
	check := func(ctx context.Context, bare *server) (float64, error) {
		l, err := connect(ctx, bare)
		if err != nil {
			return 0, err
		}
		defer l.close()
		if err := l.produce(2 * batchBytes); err != nil {
			return 0, err
		}
		follow := func(batches int64) (int, error) {
			s := &stream{consumer: l}
			l.end = 0
			s.final.Store(batches * recordsPerBatch)
			arrivals, err := s.follow()
			return len(arrivals), err
		}
		if arrived, err := follow(2); arrived != 2 || err != nil {
			t.Errorf("%d of two batches arrived, with error %v", arrived, err)
		}
		if _, err := follow(1); err == nil || !strings.Contains(err.Error(), "was acknowledged") {
			t.Errorf("a batch that nobody sent gave %v", err)
		}
		l.batch[batchBytes-1] ^= 1
		if _, err := follow(2); err == nil || !strings.Contains(err.Error(), "not the one") {
			t.Errorf("a changed batch gave %v", err)
		}
		return 0, nil
	}
	if _, err := runTrial(t.Context(), check, startBareLoop); err != nil {
		t.Fatal(err)
	}
}
