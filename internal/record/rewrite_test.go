package record_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
)

func TestARewrittenBatchKeepsAllButTheDroppedRecords(t *testing.T) {
	headers := recordtest.Header("h", []byte("v"))
	kept := record.Record{Offset: 11, Timestamp: 200, Key: []byte{}, Headers: headers}
	for codec := range record.Zstd + 1 {
		for _, horizon := range []int64{record.NoHorizon, 1 << 40} {
			builder := record.Builder{Codec: codec, BaseOffset: 10, LeaderEpoch: 3, Producer: &record.Producer{ID: 7, Sequence: 5}}
			builder.Append(100, []byte("a"), []byte("1"))
			builder.Add(kept)
			builder.Append(300, []byte("c"), []byte("3"))
			rewriter := record.Rewriter{Topic: topicconfig.Resolve()}
			b, err := rewriter.Rewrite(builder.Build(), []bool{false, true, false}, horizon)
			if err != nil {
				t.Fatal(err)
			}
			same := false
			err = errors.Join(b.CheckCRC(), b.Each(func(r record.Record) bool { same = reflect.DeepEqual(r, kept); return true }))
			got := []int64{
				int64(b.Count()), int64(b.BaseOffset()), int64(b.LastOffset()), int64(b.LeaderEpoch()),
				int64(b.LastSequence()), int64(b.Codec()), b.MaxTimestamp(), b.DeleteHorizon(),
			}
			if want := []int64{1, 10, 12, 3, 7, int64(codec), 200, horizon}; err != nil || !same || !slices.Equal(got, want) {
				t.Errorf("%v: header %v, want %v; same record: %v; error: %v", codec, got, want, same, err)
			}
		}
	}
}

func TestACompactedTopicRefusesARecordWithoutAKey(t *testing.T) {
	rules := record.Rules{Topic: topicconfig.Resolve(map[string]string{"cleanup.policy": "compact"}), AllowZstd: true}
	for codec := range record.Zstd + 1 {
		builder := record.Builder{Codec: codec}
		builder.Append(0, []byte{}, nil)
		builder.Append(0, []byte("large"), make([]byte, 100_000))
		if _, err := record.Accept(builder.Build(), rules); err != nil {
			t.Errorf("%v, with keys: %v", codec, err)
		}
		builder.Append(0, nil, []byte("keyless"))
		_, err := record.Accept(builder.Build(), rules)
		rejected, ok := errors.AsType[*record.RejectedError](err)
		if !errors.Is(err, kerr.InvalidRecord) || !ok || len(rejected.Records) != 1 || rejected.Records[0].Index != 2 {
			t.Errorf("%v, without a key: %v", codec, err)
		}
	}
}
