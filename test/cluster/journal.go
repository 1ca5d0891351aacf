package cluster

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	clockFormat = "04:05.000"
	shownLines  = 200
)

// journal gathers every node's log and the faults between, to explain a failure.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) note(what, host string) {
	_, _ = fmt.Fprintf(j, "%s *** %s %s\n", time.Now().Format(clockFormat), what, host)
}

func (j *journal) tail() string {
	lines := strings.Split(j.String(), "\n")
	return strings.Join(lines[max(len(lines)-shownLines, 0):], "\n")
}

// logger returns one process's logger, which falls silent once it is dead.
func (j *journal) logger(host string, dead *atomic.Bool) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", NameKey: "name", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime:     zapcore.TimeEncoderOfLayout(clockFormat),
		EncodeLevel:    zapcore.CapitalLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	alive := zap.LevelEnablerFunc(func(level zapcore.Level) bool { return level >= zap.InfoLevel && !dead.Load() })
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(j), alive)).Named(host)
}

// Logged reports whether any node has logged a line that contains text.
func (c *Cluster) Logged(text string) bool { return strings.Contains(c.journal.String(), text) }

// Journal returns all that the nodes have logged, with the faults between. Any goroutine may call it.
func (c *Cluster) Journal() string { return c.journal.String() }

// Note adds a line to the journal. Any goroutine may call it.
func (c *Cluster) Note(text string) { c.journal.note(text, "") }

// Fencings returns how often any controller has fenced a broker so far.
func (c *Cluster) Fencings() int { return strings.Count(c.journal.String(), " fenced a broker") }

// Elections returns how often any node has become the controller so far.
func (c *Cluster) Elections() int {
	return strings.Count(c.journal.String(), "this node is now the controller")
}
