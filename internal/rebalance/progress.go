package rebalance

import (
	"fmt"
	"io"
	"strings"
	"time"

	"highwater/internal/words"
)

const (
	barWidth     = 30
	lineInterval = 10 * time.Second // between plain lines
)

// remainder is work that is not done.
type remainder struct {
	moves int
	bytes int64
}

// progress draws a bar on a terminal, and elsewhere writes a line now and then.
type progress struct {
	out             io.Writer
	terminal        bool
	total, finished remainder // finished counts whole waves
	shown           time.Time
}

func newProgress(o Options, moves []Move) *progress {
	return &progress{out: o.Out, terminal: o.Terminal, total: remainder{len(moves), bytesToCopy(moves...)}}
}

func (p *progress) show(wave []Move, left remainder) {
	done := remainder{p.finished.moves + len(wave) - left.moves, p.finished.bytes + max(bytesToCopy(wave...)-left.bytes, 0)}
	if left.moves == 0 {
		p.finished = done
	}
	// Each move counts as a byte too, so that only the end is 100%.
	percent := int(100 * (done.bytes + int64(done.moves)) / (p.total.bytes + int64(p.total.moves)))
	text := fmt.Sprintf("%3d%%  %d of %s, %s of %s", percent, done.moves, words.Count(p.total.moves, "partition"), words.Size(done.bytes), words.Size(p.total.bytes))
	switch {
	case p.terminal:
		printf(p.out, "\r[%-*s] %s\x1b[K", barWidth, strings.Repeat("=", percent*barWidth/100), text)
	case done == p.total || time.Since(p.shown) >= lineInterval:
		printf(p.out, "%s\n", text)
	default:
		return
	}
	p.shown = time.Now()
}

func (p *progress) end() {
	if p.terminal && !p.shown.IsZero() {
		printf(p.out, "\n")
	}
}
