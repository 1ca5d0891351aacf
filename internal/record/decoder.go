package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// decoder streams the records of one compressed batch at a time.
type decoder interface {
	io.Reader
	start(payload []byte) error
	// release forgets the payload, and returns the decoder to its pool.
	release()
}

var idleDecoders codecPool

func openDecoder(codec Codec, payload []byte) (decoder, error) {
	if codec == None || codec > Zstd {
		return nil, fmt.Errorf("there is no decoder for %v", codec)
	}
	d, reused := idleDecoders.get(codec).(decoder)
	if !reused {
		d = newDecoder(codec)
	}
	if err := d.start(payload); err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

func newDecoder(codec Codec) decoder {
	switch codec {
	case Gzip:
		return new(gzipDecoder)
	case Snappy:
		return new(snappyDecoder)
	case LZ4:
		return &lz4Decoder{Reader: lz4.NewReader(nil)}
	default:
		return new(zstdDecoder)
	}
}

type gzipDecoder struct {
	gzip.Reader
	payload bytes.Reader
}

func (d *gzipDecoder) start(payload []byte) error {
	d.payload.Reset(payload)
	return d.Reset(&d.payload)
}

func (d *gzipDecoder) release() {
	d.payload.Reset(nil)
	idleDecoders.put(Gzip, d)
}

type lz4Decoder struct {
	*lz4.Reader
	payload bytes.Reader
}

func (d *lz4Decoder) start(payload []byte) error {
	// The library reads more kinds of frame than Kafka's consumers do.
	const magic, independentBlocks = "\x04\x22\x4d\x18", 0x20
	if len(payload) <= len(magic) || string(payload[:len(magic)]) != magic || payload[len(magic)]&independentBlocks == 0 {
		return errors.New("not an lz4 frame of independent blocks")
	}
	d.payload.Reset(payload)
	d.Reset(&d.payload)
	return nil
}

func (d *lz4Decoder) release() {
	d.payload.Reset(nil)
	idleDecoders.put(LZ4, d)
}

// A zstd frame declares how far back it may refer, as a power of two, and a
// decoder reserves that much.
const (
	zstdKeptWindowLog     = 23 // 8 MiB is what we reserve at most: enough up to level 19.
	zstdDeclaredWindowLog = 27 // 128 MiB is what consumers allow, and what level 22 declares.
)

type zstdDecoder struct {
	*zstd.Decoder
	payload bytes.Reader
}

func (d *zstdDecoder) start(payload []byte) (err error) {
	if d.Decoder == nil {
		d.Decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<zstdKeptWindowLog))
		if err != nil {
			return err
		}
	}
	d.payload.Reset(narrowZstdWindow(payload))
	return d.Reset(&d.payload)
}

func (d *zstdDecoder) release() {
	d.payload.Reset(nil)
	idleDecoders.put(Zstd, d)
}

// narrowZstdWindow returns a frame that declares no more than we keep. The top
// levels declare a huge window even for a few bytes; only a frame that really
// reaches back so far then fails to decode.
func narrowZstdWindow(frame []byte) []byte {
	const (
		flagsAt, windowAt, noWindowFlag = 4, 5, 0x20
		kept, declared                  = (zstdKeptWindowLog - 10) << 3, (zstdDeclaredWindowLog - 10) << 3
	)
	if len(frame) > windowAt && frame[flagsAt]&noWindowFlag == 0 && kept < frame[windowAt] && frame[windowAt] <= declared {
		frame = bytes.Clone(frame)
		frame[windowAt] = kept
	}
	return frame
}
