//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

func TestCompactedLogs(t *testing.T) {
	api(t, kmsg.Fetch).newest().story("keep the last value of each key", func(s *side) {
		// Each batch is a second later than the last, and so begins a segment.
		table := s.createTopic("table", 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
		for i, keys := range []string{"abc", "ad", "c", "z"} {
			var builder record.Builder
			for _, key := range []byte(keys) {
				builder.Append(yesterday+1000*int64(i), []byte{key}, []byte("value"))
			}
			ask(s, produceRequest(table, 0, builder.Build()))
		}
		// A reply ends with its segment, and the sides may merge those differently.
		request := fetchRequest(table, 0, 0)
		request.MaxBytes = 1
		await(s, request, func(r *kmsg.FetchResponse) bool {
			batches := decodeBatches(r.Topics[0].Partitions[0].RecordBatches)
			return len(batches) > 0 && len(batches[0].Records) == 1
		})
		for request.Topics[0].Partitions[0].FetchOffset = range 8 {
			ask(s, request)
		}
		ask(s, listOffsetsRequest(table.name, 0, earliestOffset))
		ask(s, listOffsetsRequest(table.name, 0, yesterday))
	})
}
