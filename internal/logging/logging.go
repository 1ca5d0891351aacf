// Package logging builds a node's log. A line passes three stages: its logger's
// level, which can change at run time; the limit on repeats; and an encoder
// that keeps users' text from acting on a terminal or forging a line.
package logging

import (
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Options say how lines are written.
type Options struct {
	JSON   bool
	Colour bool // of text only
}

// New returns a logger of every level, for Levels to filter. Call flush last:
// it says what is still being suppressed.
func New(out io.Writer, options Options) (logger *zap.Logger, flush func()) {
	core := zapcore.NewCore(newEncoder(options), zapcore.Lock(zapcore.AddSync(out)), zap.DebugLevel)
	repeats := &repeats{out: core, tallies: make(map[kind]*tally)}
	return zap.New(limited{core, repeats}), repeats.flush
}
