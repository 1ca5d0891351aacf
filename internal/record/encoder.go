package record

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/bufpool"
	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// defaultLevel asks for a codec's usual level. No topic setting allows it a
// different meaning.
const defaultLevel = 0

func levelFor(codec Codec, topic *topicconfig.Config) int {
	return [...]int{Gzip: topic.GzipLevel, LZ4: topic.LZ4Level, Zstd: topic.ZstdLevel}[codec]
}

// recompress returns a copy of b in another codec, or MESSAGE_TOO_LARGE as
// soon as that passes limit bytes. The records must have been checked.
func (b Batch) recompress(codec Codec, level, limit int, how decoding) (Batch, error) {
	var records io.Reader = bytes.NewReader(b[HeaderSize:])
	if b.Codec() != None {
		source, err := openDecoder(b.Codec(), b[HeaderSize:], how)
		if err != nil {
			return nil, unreadable(err)
		}
		defer source.release()
		records = source
	}
	out := &batchWriter{batch: append(make(Batch, 0, len(b)), b[:HeaderSize]...), limit: limit}
	if err := compress(out, records, codec, level); err != nil {
		return nil, err
	}
	out.batch.setInt16(attributesAt, b.attributes()&^codecMask|int16(codec))
	out.batch.seal()
	return out.batch, nil
}

type batchWriter struct {
	batch Batch
	limit int
}

func (w *batchWriter) Write(p []byte) (int, error) {
	if len(w.batch)+len(p) > w.limit {
		return 0, kafka.Errorf(kerr.MessageTooLarge, "in the topic's codec the batch passes max.message.bytes, which is %d", w.limit)
	}
	w.batch = append(w.batch, p...)
	return len(p), nil
}

type streamWriter interface {
	io.WriteCloser
	Reset(dst io.Writer)
}

type encoder struct {
	streamWriter
	level int
}

var idleEncoders codecPool

func compress(dst io.Writer, src io.Reader, codec Codec, level int) error {
	if codec == None {
		return pump(dst, src)
	}
	e, reused := idleEncoders.get(codec).(*encoder)
	if !reused || e.level != level {
		writer, err := newStreamWriter(codec, level)
		if err != nil {
			return fmt.Errorf("%v at level %d: %w", codec, level, err)
		}
		e = &encoder{streamWriter: writer, level: level}
	}
	e.Reset(dst)
	if err := pump(e, src); err != nil {
		return err
	}
	if err := e.Close(); err != nil {
		return err
	}
	idleEncoders.put(codec, e)
	return nil
}

// pump is io.Copy through a pooled buffer, and never through the codecs' own
// ReadFrom and WriteTo, some of which end the stream.
func pump(dst io.Writer, src io.Reader) error {
	buffer := bufpool.Get(windowSize)
	defer buffer.Release()
	_, err := io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, buffer.B)
	return err
}

func newStreamWriter(codec Codec, level int) (streamWriter, error) {
	switch codec {
	case Gzip:
		return gzip.NewWriterLevel(nil, cmp.Or(level, gzip.DefaultCompression))
	case Snappy:
		return new(xerialWriter), nil
	case LZ4:
		writer := lz4.NewWriter(nil)
		return writer, writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(lz4Level(level)))
	default:
		speed := zstd.EncoderLevelFromZstd(cmp.Or(level, 3))
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(speed), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
}

// lz4Level maps Kafka's levels, 1 to 17, to the library's nine. Kafka's default,
// 9, stands for the fast algorithm.
func lz4Level(level int) lz4.CompressionLevel {
	if level <= defaultLevel || level == 9 {
		return lz4.Fast
	}
	return lz4.Level1 << ((min(level, 17) - 1) / 2)
}
