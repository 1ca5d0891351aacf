package logging

import (
	"maps"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// A message is written burst times in a window, whatever its fields. A
	// warning or error that overran one window is written once in the next.
	window = time.Minute
	burst  = 20

	// maxKinds bounds the messages told apart. Further ones share one allowance.
	maxKinds = 256
)

// limited holds back repeats, except of what was asked for: debugging, and the
// record of administrative changes.
type limited struct {
	zapcore.Core
	repeats *repeats
}

func (l limited) With(fields []zapcore.Field) zapcore.Core {
	return limited{l.Core.With(fields), l.repeats}
}

func (l limited) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Level == zap.DebugLevel || strings.HasSuffix(entry.LoggerName, Audit) || l.repeats.admit(entry) {
		return l.Core.Check(entry, checked)
	}
	return checked
}

type kind struct {
	level           zapcore.Level
	logger, message string
}

// tally is one kind's window.
type tally struct {
	ends                time.Time
	allowed, suppressed int
	report              *time.Timer // set while there is something to report
}

type repeats struct {
	out     zapcore.Core
	reports sync.WaitGroup

	mu      sync.Mutex
	tallies map[kind]*tally
}

func (r *repeats) admit(entry zapcore.Entry) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := r.kindOf(entry)
	t := r.tallies[k]
	if t == nil || t.isOver(entry.Time) {
		t = &tally{ends: entry.Time.Add(window), allowed: burst}
		r.tallies[k] = t
	}
	if t.allowed > 0 {
		t.allowed--
		return true
	}
	if t.suppressed++; t.report == nil {
		r.reports.Add(1)
		t.report = time.AfterFunc(t.ends.Sub(entry.Time), func() { r.report(k) })
	}
	return false
}

func (t *tally) isOver(now time.Time) bool { return t.report == nil && !now.Before(t.ends) }

func (r *repeats) kindOf(entry zapcore.Entry) kind {
	k := kind{entry.Level, entry.LoggerName, entry.Message}
	if r.tallies[k] == nil && len(r.tallies) >= maxKinds {
		maps.DeleteFunc(r.tallies, func(_ kind, t *tally) bool { return t.isOver(entry.Time) })
		if len(r.tallies) >= maxKinds {
			k.message = "(various)"
		}
	}
	return k
}

// report says what a window suppressed, and begins the next.
func (r *repeats) report(k kind) {
	defer r.reports.Done()
	now := time.Now()
	next := &tally{ends: now.Add(window), allowed: burst}
	if k.level >= zap.WarnLevel {
		next.allowed = 1
	}
	r.mu.Lock()
	count := r.tallies[k].suppressed
	r.tallies[k] = next
	r.mu.Unlock()

	entry := zapcore.Entry{Time: now, Level: k.level, LoggerName: k.logger, Message: "suppressed repeats"}
	_ = r.out.Write(entry, []zapcore.Field{zap.String("of", k.message), zap.Int("count", count)}) // There is nowhere else to say it.
}

func (r *repeats) flush() {
	var due []kind
	r.mu.Lock()
	for k, t := range r.tallies {
		if t.report != nil && t.report.Stop() {
			due = append(due, k)
		}
	}
	r.mu.Unlock()
	for _, k := range due {
		r.report(k)
	}
	r.reports.Wait()
}
