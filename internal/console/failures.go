package console

import (
	"strings"

	"go.uber.org/zap"
)

// failureLog takes what package http logs. That names each client's address,
// and so must go in a field for repeats to be held back.
type failureLog struct{ logger *zap.Logger }

func (l failureLog) Write(line []byte) (int, error) {
	// Probes connect and leave.
	if reason := strings.TrimSpace(string(line)); !strings.HasSuffix(reason, ": EOF") {
		l.logger.Warn("an HTTP connection failed", zap.String("reason", reason))
	}
	return len(line), nil
}
