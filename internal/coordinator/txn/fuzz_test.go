package txn

import (
	"bytes"
	"testing"

	"highwater/internal/kafka"
)

func FuzzTransactionRecord(f *testing.F) {
	open := transaction{id: testID, state: ongoing, previousID: 3, nextID: noID, partitions: []kafka.TopicPartition{t0, t1}}
	f.Add(encodeKey(testID))
	f.Add(encodeValue(&open))
	f.Add(encodeValue(new(open.prepared(commit, secondProtocol))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, err := decodeKey(data); err == nil {
			if again, err := decodeKey(encodeKey(id)); err != nil || again != id {
				t.Errorf("the id %q came back as %q: %v", id, again, err)
			}
		}
		if first, err := decodeValue(testID, data); err == nil {
			second, err := decodeValue(testID, encodeValue(first))
			if err != nil || !bytes.Equal(encodeValue(second), encodeValue(first)) {
				t.Errorf("%+v came back as %+v: %v", first, second, err)
			}
		}
	})
}
