package record

import (
	"slices"
	"strconv"
	"sync"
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

func (p *codecPool) put(codec Codec, idle any) { p[codec].Put(idle) }
