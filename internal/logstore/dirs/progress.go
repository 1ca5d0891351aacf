package dirs

import (
	"sync"
	"time"

	"go.uber.org/zap"
)

// progressInterval is the least time between two lines about one recovery.
const progressInterval = 5 * time.Second

// recoveryProgress tells the operator how far the recovery of a directory has come.
type recoveryProgress struct {
	logger *zap.Logger
	began  time.Time

	mu         sync.Mutex
	recovered  int
	reportedAt time.Time
}

// beginRecovery returns a progress that is silent if d needs no recovery.
func (m *Manager) beginRecovery(d *directory) *recoveryProgress {
	p := &recoveryProgress{logger: zap.NewNop(), began: time.Now(), reportedAt: time.Now()}
	if !d.cleanMark.present && len(d.found) > 0 {
		p.logger = m.logger.With(zap.String("directory", d.path), zap.Int("logs", len(d.found)))
	}
	p.logger.Info("recovering logs after an unclean stop", zap.Int("threads", max(m.settings.RecoveryThreads, 1)))
	return p
}

func (p *recoveryProgress) countLog() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recovered++; time.Since(p.reportedAt) >= progressInterval {
		p.reportedAt = time.Now()
		p.logger.Info("still recovering logs", zap.Int("recovered", p.recovered), zap.Duration("elapsed", time.Since(p.began)))
	}
}

func (p *recoveryProgress) finish() {
	p.logger.Info("recovered logs", zap.Duration("elapsed", time.Since(p.began)))
}
