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

func TestALineIsJudgedByAllItsTargets(t *testing.T) {
	two := sample{1, 2, 9}
	for name, c := range map[string]struct {
		line line
		want string
	}{
		"within its own":        {line{broker: two, own: atMost(2)}, "met"},
		"beyond its own":        {line{broker: two, own: atMost(1.5)}, "NOT MET"},
		"ahead of Kafka":        {line{broker: two, kafka: sample{0.5}, ofKafka: atLeast(3)}, "met"},
		"only ahead of Kafka":   {line{broker: two, kafka: sample{4}, bare: sample{1}, ofKafka: atMost(0.5), ofBare: atMost(1.25)}, "NOT MET"},
		"near the bare loop":    {line{broker: two, kafka: two, bare: sample{1.8}, ofKafka: atMost(0.5), kernelBound: true}, "met"},
		"not near enough":       {line{broker: two, kafka: two, bare: sample{1.7}, ofKafka: atMost(0.5), kernelBound: true}, "NOT MET"},
		"with nothing to reach": {line{broker: two}, "-"},
	} {
		var out strings.Builder
		table := newTable(&out)
		table.add("row", c.line)
		table.flush()
		if !strings.Contains(out.String(), "  "+c.want+"\n") || !strings.Contains(out.String(), "2 (1–9)") {
			t.Errorf("%s: want %q in:\n%s", name, c.want, out.String())
		}
	}
}
