package logging

import (
	"strings"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// The loggers' names.
const (
	Root         = "root"
	Controller   = "controller"
	Groups       = "groups"
	Quorum       = "quorum"
	Replication  = "replication"
	Server       = "server"
	Storage      = "storage"
	Transactions = "transactions"

	// Audit records administrative changes. It has no level, and no limit.
	Audit = "audit"
)

// Names lists the loggers that have a level.
var Names = []string{Root, Controller, Groups, Quorum, Replication, Server, Storage, Transactions}

// Level is a level by Kafka's name for it.
type Level string

// AllLevels lists them from the most talkative.
var AllLevels = []Level{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

func (l Level) threshold() zapcore.Level {
	if threshold, err := zapcore.ParseLevel(string(l)); err == nil {
		return threshold
	}
	return zap.DebugLevel // Nothing is finer, so TRACE means the same.
}

// Levels are one node's. A logger without a level of its own follows Root.
type Levels struct {
	inForce map[string]zap.AtomicLevel

	mu  sync.Mutex
	own map[string]Level
}

// NewLevels starts every logger at the value of highwater.logging.level.
func NewLevels(setting string) *Levels {
	l := &Levels{inForce: make(map[string]zap.AtomicLevel), own: make(map[string]Level)}
	for _, name := range Names {
		l.inForce[name] = zap.NewAtomicLevel()
	}
	l.Set(Root, Level(strings.ToUpper(strings.TrimSpace(setting))))
	return l
}

// Set gives a logger its own level or, unless it is Root, takes that away with "".
func (l *Levels) Set(name string, level Level) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.own[name] = level
	for name, inForce := range l.inForce {
		inForce.SetLevel(l.levelOf(name).threshold())
	}
}

// Of returns the level that is in force for a logger.
func (l *Levels) Of(name string) Level {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.levelOf(name)
}

func (l *Levels) levelOf(name string) Level {
	if own := l.own[name]; own != "" {
		return own
	}
	return l.own[Root]
}

// Logger returns the logger of a name, given one that is Root or has no level yet.
func (l *Levels) Logger(parent *zap.Logger, name string) *zap.Logger {
	if name != Root {
		parent = parent.Named(name)
	}
	return parent.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		if root, ok := core.(levelled); ok {
			core = root.Core
		}
		if name == Audit {
			return core
		}
		return levelled{core, l.inForce[name]}
	}))
}

type levelled struct {
	zapcore.Core
	level zap.AtomicLevel
}

func (c levelled) Enabled(level zapcore.Level) bool {
	return c.level.Enabled(level) && c.Core.Enabled(level)
}

func (c levelled) With(fields []zapcore.Field) zapcore.Core {
	return levelled{c.Core.With(fields), c.level}
}

func (c levelled) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.level.Enabled(entry.Level) {
		return checked
	}
	return c.Core.Check(entry, checked)
}
