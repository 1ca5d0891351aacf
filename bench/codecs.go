package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"highwater/internal/record"
)

const (
	codecBatchRecords = 256
	codecBatches      = 8192 // in a turn
)

func codecsRow(ctx context.Context, p *pair) (lines []line, _ error) {
	const millions = codecBatches * codecBatchRecords / 1e6
	for _, codec := range []record.Codec{record.LZ4, record.Zstd} {
		batch, err := compressedBatch(codec)
		if err != nil {
			return nil, err
		}
		c, err := producing(batch, codecBatches).compare(ctx, p, nil)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", codec, err)
		}
		cpu := c.line(fmt.Sprintf("CPU per record produced in %s batches", codec), "ns", func(of costs) sample { return of.cpuSeconds.times(1e3 / millions) })
		cpu.ofKafka = atMost(1)
		lines = append(lines, cpu, c.line("throughput", "M records/s", func(of costs) sample { return of.seconds.into(millions) }))
	}
	return lines, nil
}

// compressedBatch returns a batch of JSON events of about 200 bytes.
func compressedBatch(codec record.Codec) ([]byte, error) {
	const event = `{"time":%d,"session":"%016x","user":%d,"action":%q,"path":"/catalogue/items/%d","status":200,"millis":%d,"agent":"Mozilla/5.0 (X11; Linux x86_64)","region":"north-%d"}`
	actions := []string{"view", "search", "add_to_basket", "purchase"}
	random := rand.New(rand.NewPCG(0, 0))
	var records []byte
	for i := range codecBatchRecords {
		records = appendRecord(records, i, fmt.Appendf(nil, event, 1_700_000_000_000+int64(i)*7, random.Uint64(), random.IntN(1e6),
			actions[random.IntN(len(actions))], random.IntN(1e4), random.IntN(500), random.IntN(4)))
	}
	var compressed bytes.Buffer
	w, err := codecWriter(codec, &compressed)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(records)
	err = errors.Join(err, w.Flush(), w.Close())
	return sealBatch(compressed.Bytes(), codecBatchRecords, int16(codec)), err
}

type flushingWriter interface {
	io.WriteCloser
	Flush() error
}

// codecWriter frames as the Java producer does: a stream of unstated size, with no checksum.
func codecWriter(codec record.Codec, to io.Writer) (flushingWriter, error) {
	if codec == record.Zstd {
		return zstd.NewWriter(to, zstd.WithEncoderCRC(false), zstd.WithWindowSize(2*mib), zstd.WithEncoderConcurrency(1))
	}
	w := lz4.NewWriter(to)
	return w, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false))
}
