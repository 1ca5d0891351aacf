package record_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

func TestAcceptAllocatesNothingPerRecord(t *testing.T) {
	defaults := rules()
	for _, codec := range codecs {
		data := withRecords(codec, numbered(2000)...)
		// The race detector makes pools forget, so a decoder is sometimes made anew.
		limit := 30.0
		if codec == record.None {
			limit = 0
		}
		if got := testing.AllocsPerRun(20, func() { accept(t, data, defaults) }); got > limit {
			t.Errorf("%v: %v allocations for 2000 records", codec, got)
		}
	}
}

// zstdOfZeros returns a batch whose one record has a value of so many MiB.
func zstdOfZeros(t *testing.T, mebibytes int) []byte {
	fields := binary.AppendVarint([]byte{0, 0, 0, 1}, int64(mebibytes)<<20)
	start := append(binary.AppendVarint(nil, int64(len(fields)+mebibytes<<20+1)), fields...)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	payload := encoder.EncodeAll(start, nil)
	payload = append(payload, bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), mebibytes)...)
	return withPayload(record.Zstd, 1, encoder.EncodeAll([]byte{0}, payload))
}

func TestABombTakesLittleMemory(t *testing.T) {
	plain := foreignRecords(kmsg.Record{})
	hugeWindow := append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, 17 << 3, byte(len(plain)<<3 | 1), 0, 0}, plain...)
	for name, c := range map[string]struct {
		data  []byte
		rules record.Rules
		want  error
	}{
		"past the limit":           {zstdOfZeros(t, 1000), rules(), kerr.MessageTooLarge},
		"within the limit":         {zstdOfZeros(t, 24), rules(), nil},
		"to be stored expanded":    {zstdOfZeros(t, 24), rules("compression.type", "uncompressed"), kerr.MessageTooLarge},
		"gzip":                     {withRecords(record.Gzip, kmsg.Record{Value: make([]byte, 20<<20)}), rules(), nil},
		"zstd declaring 128 MiB":   {withPayload(record.Zstd, 1, hugeWindow), rules(), nil},
		"snappy declaring 100 MiB": {withPayload(record.Snappy, 1, binary.AppendUvarint(nil, 100<<20)), rules(), kerr.InvalidRecord},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := record.Accept(c.data, c.rules)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, c.want) || used > 18<<20 {
			t.Errorf("%s: %d bytes allocated, error %v, want %v", name, used, err, c.want)
		}
	}
}

func TestZstdMayReachAsFarBackAsConsumersAllow(t *testing.T) {
	value := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value[:64<<10])
	copy(value[len(value)-64<<10:], value[:64<<10])
	plain := foreignRecords(kmsg.Record{Value: value})
	frame := func(singleSegment bool) []byte {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(16<<20), zstd.WithSingleSegment(singleSegment))
		if err != nil {
			t.Fatal(err)
		}
		return encoder.EncodeAll(plain, nil)
	}
	farBack, small := frame(false), foreignRecords(kmsg.Record{})
	if len(farBack) > 100<<10 {
		t.Fatalf("a frame of %d bytes does not refer to its start", len(farBack))
	}
	declaring := func(windowLog byte) []byte {
		return append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, byte(len(small)<<3 | 1), 0, 0}, small...)
	}
	shared := rules("compression.type", "lz4")
	for name, c := range map[string]struct {
		payload []byte
		value   []byte
		want    error
	}{
		"a far reference":         {farBack, value, nil},
		"a single segment":        {frame(true), value, nil},
		"after a skippable frame": {append([]byte("\x50\x2a\x4d\x18\x00\x00\x00\x00"), declaring(24)...), nil, nil},
		"cut short":               {farBack[:len(farBack)-6], nil, kerr.InvalidRecord},
		"more than they allow":    {declaring(28), nil, kerr.InvalidRecord},
	} {
		batch, err := record.Accept(withPayload(record.Zstd, 1, c.payload), shared)
		if !errors.Is(err, c.want) || err == nil && !bytes.Equal(foreignRead(t, batch)[0].Value, c.value) {
			t.Errorf("%s: got error %v, want %v and the same value", name, err, c.want)
		}
	}
}

func TestCodecsWorkInOneSimulationAfterAnother(t *testing.T) {
	batches := [][]byte{withRecords(record.Zstd, numbered(3)...), withRecords(record.LZ4, numbered(3)...)}
	swap := func(t *testing.T) {
		accept(t, batches[0], rules("compression.type", "lz4"))
		accept(t, batches[1], rules("compression.type", "zstd"))
	}
	runtime.GC() // Twice empties the pools, so that the first simulation makes its own.
	runtime.GC()
	for range 2 {
		synctest.Test(t, swap)
		synctest.Test(t, swap)
		swap(t)
	}
}

// BenchmarkAccept checks 16 KiB of small records, beside the checksum alone.
func BenchmarkAccept(b *testing.B) {
	defaults, plain := rules(), record.Batch(withRecords(record.None, numbered(150)...))
	run := func(name string, check func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			b.ReportAllocs()
			for b.Loop() {
				if err := check(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("checksum", plain.CheckCRC)
	for _, codec := range codecs {
		data := withRecords(codec, numbered(150)...)
		run(codec.String(), func() error {
			_, err := record.Accept(data, defaults)
			return err
		})
	}
}
