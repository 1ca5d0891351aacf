package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A zstd frame declares how far back it may refer, as a power of two, and a
// decoder reserves that much.
const (
	zstdNarrowWindowLog   = 23 // 8 MiB is enough up to level 19, and for any batch that expands to less.
	zstdProducedWindowLog = 25 // 32 MiB is enough up to level 20, and likewise.
	zstdWideWindowLog     = 27 // 128 MiB is what consumers allow, and what level 22 declares.
	zstdWindowLogStep     = 2

	zstdMaxBlockSize = 128 << 10
)

// ZstdPool lets one node's batches share zstd decoders. Those hold channels, so
// unlike the other codecs' they cannot belong to the package. The zero value is
// ready for use.
type ZstdPool struct{ idle sync.Pool }

// decoder makes a new one if p is nil.
func (p *ZstdPool) decoder() *zstdDecoder {
	if p == nil {
		p = new(ZstdPool)
	}
	if d, reused := p.idle.Get().(*zstdDecoder); reused {
		return d
	}
	return &zstdDecoder{pool: p}
}

// zstdDecoder tries a narrow window first, because the top levels declare a
// huge one even for a few bytes. Each time that falls short it starts again with
// a wider one, which it does not keep.
type zstdDecoder struct {
	pool            *ZstdPool
	narrow, current *zstd.Decoder
	windowLog       int // of current
	reach           reach
	payload         []byte
	unread          bytes.Reader
	delivered       int64
}

func newZstdReader(source io.Reader, windowLog int) (*zstd.Decoder, error) {
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<windowLog))
}

func (d *zstdDecoder) start(payload []byte, within reach) (err error) {
	if d.narrow == nil {
		if d.narrow, err = newZstdReader(nil, zstdNarrowWindowLog); err != nil {
			return err
		}
	}
	d.payload, d.reach, d.delivered = payload, within, 0
	d.current, d.windowLog = d.narrow, zstdNarrowWindowLog
	d.unread.Reset(narrowZstdWindow(payload, d.windowLog))
	return d.narrow.Reset(&d.unread)
}

func (d *zstdDecoder) Read(p []byte) (int, error) {
	n, err := d.current.Read(p)
	d.delivered += int64(n)
	for d.mayBeTooNarrow(err) {
		switch {
		case d.windowLog < d.reach.zstdWindowLog:
			err = d.widen()
		case d.windowLog == zstdNarrowWindowLog:
			return n, d.reach.beyond
		default:
			return n, fmt.Errorf("within the limit for a zstd window, %d bytes: %w", 1<<d.windowLog, err)
		}
	}
	return n, err
}

// mayBeTooNarrow reports whether err can be the window's fault. A reference
// beyond the window looks like any corruption, but needs a full window first.
func (d *zstdDecoder) mayBeTooNarrow(err error) bool {
	if err == nil || errors.Is(err, io.EOF) {
		return false
	}
	return errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) ||
		d.delivered+zstdMaxBlockSize > 1<<d.windowLog
}

// widen brings a decoder with the next window to where the current one stopped.
func (d *zstdDecoder) widen() error {
	d.closeWide()
	d.windowLog += zstdWindowLogStep
	wide, err := newZstdReader(bytes.NewReader(narrowZstdWindow(d.payload, d.windowLog)), d.windowLog)
	if err != nil {
		return err
	}
	d.current = wide
	_, err = io.CopyN(io.Discard, wide, d.delivered)
	return err
}

func (d *zstdDecoder) closeWide() {
	if d.current != nil && d.current != d.narrow {
		d.current.Close()
	}
	d.current = d.narrow
}

func (d *zstdDecoder) release() {
	d.closeWide()
	d.payload = nil
	d.unread.Reset(nil)
	d.pool.idle.Put(d)
}

// narrowZstdWindow returns the frame with a wide window declared as that one.
func narrowZstdWindow(frame []byte, windowLog int) []byte {
	const (
		magic                           = "\x28\xb5\x2f\xfd"
		flagsAt, windowAt, noWindowFlag = 4, 5, 0x20
		wide                            = (zstdWideWindowLog - 10) << 3
	)
	narrow := byte(windowLog-10) << 3
	declaresWindow := len(frame) > windowAt && string(frame[:flagsAt]) == magic && frame[flagsAt]&noWindowFlag == 0
	if declaresWindow && narrow < frame[windowAt] && frame[windowAt] <= wide {
		frame = bytes.Clone(frame)
		frame[windowAt] = narrow
	}
	return frame
}
