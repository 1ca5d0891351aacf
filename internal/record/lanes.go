package record

import (
	"runtime"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// A decoder can take megabytes, and any number of connections can want one. The
// work is all CPU, so letting only a few run at once bounds the memory and loses
// no speed. The lanes belong to the process, as its processors do.
var (
	// quickLane checks produced batches, as far as the reach quick.
	quickLane = make(lane, runtime.GOMAXPROCS(0))
	// slowLane takes over the rare ones that go further, so that a queue of bombs
	// holds up no ordinary batch for long.
	slowLane = make(lane, 1)
	// searchLane reads stored batches for clients who look for a timestamp.
	searchLane = make(lane, runtime.GOMAXPROCS(0))
)

// lane admits as many goroutines as its capacity, in order. None may block inside.
type lane chan struct{}

func (l lane) enter() { l <- struct{}{} }
func (l lane) leave() { <-l }

// reach is how far the decoding of one batch may go.
type reach struct {
	bytes         int
	zstdWindowLog int
	beyond        error // the error for more bytes
}

var (
	errNotQuick = kafka.Errorf(kerr.MessageTooLarge, "the batch is too large for the quick lane")

	quick    = reach{8 << 20, zstdNarrowWindowLog, errNotQuick}
	produced = reach{MaxDecompressedSize, zstdProducedWindowLog, errExpansion}
	// stored covers whatever any release has accepted.
	stored = reach{MaxDecompressedSize, zstdWideWindowLog, errExpansion}
)

// decoding is what a decoder is opened with. Its pool may be nil.
type decoding struct {
	reach
	pool *ZstdPool
}
