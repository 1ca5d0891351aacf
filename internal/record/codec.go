package record

import (
	"slices"
	"strconv"
	"sync"
	"time"
)

// Codec is a way to compress a batch's records.
type Codec uint8

// The codecs, numbered as in a batch's attributes.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = []string{None: "uncompressed", Gzip: "gzip", Snappy: "snappy", LZ4: "lz4", Zstd: "zstd"}

// CodecNamed returns the codec that a value of compression.type names, if any.
func CodecNamed(name string) (Codec, bool) {
	index := slices.Index(codecNames, name)
	return Codec(max(index, 0)), index >= 0
}

// String returns the codec's name in compression.type.
func (c Codec) String() string {
	if c > Zstd {
		return "codec " + strconv.Itoa(int(c))
	}
	return codecNames[c]
}

// codecPool keeps idle encoders or decoders by codec. They are made on first
// use, start no goroutines, and are collected when no longer used.
type codecPool [Zstd + 1]sync.Pool

func (p *codecPool) get(codec Codec) any { return p[codec].Get() }

// put keeps nothing of zstd's under testing/synctest: it holds channels, and
// to use one outside the test that made it is fatal. The fake clock there is
// the only one without a monotonic reading.
func (p *codecPool) put(codec Codec, idle any) {
	if codec == Zstd {
		if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // Equal would ignore that reading.
			return
		}
	}
	p[codec].Put(idle)
}
