package record

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A zstd frame declares how far back it may refer, as a power of two, and a
// decoder reserves that much.
const (
	zstdNarrowWindowLog = 23 // 8 MiB is enough up to level 19, and for any batch that expands to less.
	zstdWideWindowLog   = 27 // 128 MiB is what consumers allow, and what level 22 declares.

	zstdMaxBlockSize = 128 << 10
)

// ZstdPool lets one node's batches share zstd decoders, and lets only one at a
// time have a wide window. Those decoders hold channels, so unlike the other
// codecs' they cannot belong to the package. The zero value is ready for use.
type ZstdPool struct {
	idle sync.Pool
	wide sync.Mutex
}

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
// huge one even for a few bytes. If that falls short it starts again with a
// wide one, which it does not keep.
type zstdDecoder struct {
	pool         *ZstdPool
	narrow, wide *zstd.Decoder
	payload      []byte
	unread       bytes.Reader
	delivered    int64 // by narrow
}

func newZstdReader(source io.Reader, windowLog int) (*zstd.Decoder, error) {
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<windowLog))
}

func (d *zstdDecoder) start(payload []byte) (err error) {
	if d.narrow == nil {
		if d.narrow, err = newZstdReader(nil, zstdNarrowWindowLog); err != nil {
			return err
		}
	}
	d.payload, d.delivered = payload, 0
	d.unread.Reset(narrowZstdWindow(payload))
	return d.narrow.Reset(&d.unread)
}

func (d *zstdDecoder) Read(p []byte) (int, error) {
	if d.wide != nil {
		return d.wide.Read(p)
	}
	n, err := d.narrow.Read(p)
	d.delivered += int64(n)
	if d.mayBeTooNarrow(err) {
		err = d.widen()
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
		d.delivered+zstdMaxBlockSize > 1<<zstdNarrowWindowLog
}

// widen brings a wide decoder to where the narrow one stopped.
func (d *zstdDecoder) widen() error {
	wide, err := newZstdReader(bytes.NewReader(d.payload), zstdWideWindowLog)
	if err != nil {
		return err
	}
	d.pool.wide.Lock()
	d.wide = wide
	_, err = io.CopyN(io.Discard, wide, d.delivered)
	return err
}

func (d *zstdDecoder) release() {
	if d.wide != nil {
		d.wide.Close()
		d.pool.wide.Unlock()
	}
	d.payload, d.wide = nil, nil
	d.unread.Reset(nil)
	d.pool.idle.Put(d)
}

// narrowZstdWindow returns the frame with a wide window declared as narrow.
func narrowZstdWindow(frame []byte) []byte {
	const (
		magic                           = "\x28\xb5\x2f\xfd"
		flagsAt, windowAt, noWindowFlag = 4, 5, 0x20
		narrow, wide                    = (zstdNarrowWindowLog - 10) << 3, (zstdWideWindowLog - 10) << 3
	)
	declaresWindow := len(frame) > windowAt && string(frame[:flagsAt]) == magic && frame[flagsAt]&noWindowFlag == 0
	if declaresWindow && narrow < frame[windowAt] && frame[windowAt] <= wide {
		frame = bytes.Clone(frame)
		frame[windowAt] = narrow
	}
	return frame
}
