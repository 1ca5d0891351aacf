package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

func TestMain(m *testing.M) {
	if os.Getenv(bareVariable) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func TestTheBatchIsValidAndOfTheStatedSize(t *testing.T) {
	data := newBatch()
	batch, err := record.Accept(data, record.Rules{Topic: topicconfig.Resolve(), Now: record.Batch(data).MaxTimestamp()})
	if err != nil || len(batch) != batchBytes {
		t.Fatalf("accepted %d bytes, with error %v", len(batch), err)
	}
}

func TestTheLoadNoticesMissingAndChangedData(t *testing.T) {
	check := func(ctx context.Context, s *server) (float64, error) {
		l, err := connect(ctx, s)
		if err != nil {
			return 0, err
		}
		defer l.close()
		if err := l.produce(fetchBytes + batchBytes); err != nil {
			return 0, err
		}
		if err := l.fetchAll(); err != nil {
			return 0, err
		}
		l.end += recordsPerBatch
		if err := l.fetchAll(); err == nil || !strings.Contains(err.Error(), "no batch") {
			t.Errorf("a missing batch gave %v", err)
		}
		l.batch[batchBytes-1] ^= 1
		if err := l.fetchAll(); err == nil || !strings.Contains(err.Error(), "not the one") {
			t.Errorf("a changed batch gave %v", err)
		}
		return 0, nil
	}
	if _, err := runTrial(t.Context(), check, startBareLoop); err != nil {
		t.Fatal(err)
	}
}

func TestARowIsJudgedByItsRatioIfItHasOne(t *testing.T) {
	for measured, want := range map[result]string{
		{broker: 3, bare: 2}:    "  met\n",
		{broker: 1, bare: 0.5}:  "  NOT MET\n",
		{broker: 3, kafka: 2}:   "  met\n",
		{broker: 1, kafka: 0.5}: "  NOT MET\n",
		{broker: 1}:             "  met\n",
		{broker: 3}:             "  NOT MET\n",
	} {
		var out strings.Builder
		table := newTable(&out)
		table.add(row{target: atMost(1.5)}, measured)
		table.flush()
		if !strings.Contains(out.String(), want) {
			t.Errorf("%+v is not %q:%s", measured, want, out.String())
		}
	}
}
