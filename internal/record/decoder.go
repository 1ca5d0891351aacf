package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/pierrec/lz4/v4"
)

// decoder streams the records of one compressed batch at a time.
type decoder interface {
	io.Reader
	start(payload []byte, within reach) error
	// release forgets the payload, and returns the decoder to its pool.
	release()
}

var idleDecoders codecPool

func openDecoder(codec Codec, payload []byte, how decoding) (decoder, error) {
	if codec == None || codec > Zstd {
		return nil, fmt.Errorf("there is no decoder for %v", codec)
	}
	d := decoderFor(codec, how.pool)
	if err := d.start(payload, how.reach); err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

func decoderFor(codec Codec, pool *ZstdPool) decoder {
	if d, reused := idleDecoders.get(codec).(decoder); reused {
		return d
	}
	switch codec {
	case Gzip:
		return new(gzipDecoder)
	case Snappy:
		return new(snappyDecoder)
	case LZ4:
		return &lz4Decoder{Reader: lz4.NewReader(nil)}
	default:
		return pool.decoder()
	}
}

type gzipDecoder struct {
	gzip.Reader
	payload bytes.Reader
}

func (d *gzipDecoder) start(payload []byte, _ reach) error {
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

func (d *lz4Decoder) start(payload []byte, _ reach) error {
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
