package record_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// bomb returns a batch whose one record has a value of 900 MiB. Each codec reads
// on from one frame or block to the next.
func bomb(codec record.Codec) []byte {
	const mebibytes = 900
	fields := binary.AppendVarint([]byte{0, 0, 0, 1}, mebibytes<<20)
	start := append(binary.AppendVarint(nil, int64(len(fields)+mebibytes<<20+1)), fields...)
	var payload []byte
	pack := func(plain []byte) []byte { return foreignCompress(codec, plain) }
	if codec == record.Snappy {
		payload = []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
		pack = func(plain []byte) []byte {
			block := snappy.Encode(nil, plain)
			return append(binary.BigEndian.AppendUint32(nil, uint32(len(block))), block...)
		}
	}
	payload = append(append(payload, pack(start)...), bytes.Repeat(pack(make([]byte, 1<<20)), mebibytes)...)
	return withPayload(codec, 1, append(payload, pack([]byte{0})...))
}

func TestABombIsRefusedInEveryCodec(t *testing.T) {
	roomy := rules("max.message.bytes", "100000000")
	for _, codec := range codecs[1:] {
		_, err := record.Accept(bomb(codec), roomy)
		if !errors.Is(err, kerr.MessageTooLarge) || !strings.Contains(err.Error(), "the limit for a decompressed batch") {
			t.Errorf("%v: got %v", codec, err)
		}
	}
}

func TestManyBatchesAtOnceShareAFewDecoders(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); strings.Contains(info.String(), "-race=true") {
		t.Skip("the race detector makes pools forget")
	}
	// Each needs a window of 8 MiB, and takes long enough to be preempted.
	data, shared := zstdOfZeros(t, 24), rules()
	clients := 8*runtime.GOMAXPROCS(0) + 16
	var before, after runtime.MemStats
	var sending sync.WaitGroup
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A collection would empty the pools.
	runtime.ReadMemStats(&before)
	for range clients {
		sending.Go(func() {
			if _, err := record.Accept(bytes.Clone(data), shared); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	runtime.ReadMemStats(&after)
	if used, limit := after.TotalAlloc-before.TotalAlloc, uint64(2*runtime.GOMAXPROCS(0)+2)*10<<20; used > limit {
		t.Errorf("%d clients took %d MiB, over %d", clients, used>>20, limit>>20)
	}
}

func TestAStoredBatchMayReachFurtherBackThanAProducedOne(t *testing.T) {
	value := make([]byte, 36<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value[:64<<10])
	copy(value[len(value)-64<<10:], value[:64<<10])
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<20), zstd.WithSingleSegment(false))
	if err != nil {
		t.Fatal(err)
	}
	batch := record.Batch(withPayload(record.Zstd, 1, encoder.EncodeAll(foreignRecords(kmsg.Record{Value: value}), nil)))
	if _, err := record.Accept(batch, rules()); !errors.Is(err, kerr.InvalidRecord) || !strings.Contains(err.Error(), "limit for a zstd window") {
		t.Errorf("producing it gave %v", err)
	}
	var same bool
	err = errors.Join(
		batch.Each(func(r record.Record) bool { same = bytes.Equal(r.Value, value); return true }),
		batch.EachTimestamp(func(kafka.Offset, int64) bool { return true }))
	if err != nil || !same {
		t.Errorf("reading it gave %v; the same value: %t", err, same)
	}
}
