package quorum

import (
	"fmt"

	"go.uber.org/zap"
)

// raftLogger passes on the Raft library's log. Its narration, in Raft ids that
// mean nothing to an operator, is for debugging; and it never ends the process.
// Its text goes in a field, because repeats are recognised by their message.
type raftLogger struct{ *zap.SugaredLogger }

func newRaftLogger(logger *zap.Logger) raftLogger { return raftLogger{logger.Named("raft").Sugar()} }

func (l raftLogger) Info(v ...any)                    { l.Debug(v...) }
func (l raftLogger) Infof(format string, v ...any)    { l.Debugf(format, v...) }
func (l raftLogger) Warning(v ...any)                 { l.Warnw("raft warns", "text", fmt.Sprint(v...)) }
func (l raftLogger) Warningf(format string, v ...any) { l.Warning(fmt.Sprintf(format, v...)) }
func (l raftLogger) Error(v ...any)                   { l.Errorw("raft reports an error", "text", fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.Error(fmt.Sprintf(format, v...)) }
func (raftLogger) Fatal(v ...any)                     { panic(fmt.Sprint(v...)) }
func (raftLogger) Fatalf(format string, v ...any)     { panic(fmt.Sprintf(format, v...)) }
func (raftLogger) Panic(v ...any)                     { panic(fmt.Sprint(v...)) }
func (raftLogger) Panicf(format string, v ...any)     { panic(fmt.Sprintf(format, v...)) }
