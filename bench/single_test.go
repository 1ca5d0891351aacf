package main

import (
	"testing"

	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

func TestEveryReadyMadeBatchIsValid(t *testing.T) {
	batches := map[string][]byte{"big": newBatchOf(bigBatchBytes, bigBatchRecords), "small": batchOfOne(smallValueBytes)}
	if size := len(batches["big"]); size != bigBatchBytes {
		t.Errorf("the big batch has %d bytes", size)
	}
	for _, codec := range []record.Codec{record.LZ4, record.Zstd} {
		batch, err := compressedBatch(codec)
		if err != nil || len(batch) > codecBatchRecords*100 {
			t.Fatalf("%s gave %d bytes, with error %v", codec, len(batch), err)
		}
		batches[codec.String()] = batch
	}
	for name, data := range batches {
		if _, err := record.Accept(data, record.Rules{Topic: topicconfig.Resolve(), AllowZstd: true, Now: record.Batch(data).MaxTimestamp()}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheBareLoopGivesBackWhatEachWorkloadSends(t *testing.T) {
	for name, w := range map[string]workload{
		"big":   producing(newBatchOf(bigBatchBytes, bigBatchRecords), 7),
		"small": smallWrites(100), // more than one fetch
	} {
		if c, err := w.on(t.Context(), bareHost); err != nil || c.cpu <= 0 {
			t.Errorf("%s cost %+v, with error %v", name, c, err)
		}
	}
}
