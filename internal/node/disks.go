package node

import (
	"context"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/logstore/diskwatch"
	"highwater/internal/quorum"
)

func diskSettings(cfg *config.Config) diskwatch.Settings {
	s := diskwatch.Settings{HungAfter: cfg.Duration("highwater.log.dir.hang.timeout.ms")}
	if reserve := cfg.Int64("highwater.log.dir.reserve.bytes"); reserve >= 0 {
		s.Reserve = max(reserve, 1)
	}
	return s
}

// watchedStore is a Raft store whose writes are timed, and outlast a full disk.
type watchedStore struct {
	quorum.Storage
	node *Node
}

// Save implements quorum.Storage.
func (s watchedStore) Save(update quorum.Update) error {
	return s.node.dirs.MetadataWatch().Insist(
		func() error { return s.Storage.Save(update) },
		func() bool { return !s.node.stopping.Load() })
}

// resignWhileHung gives up the controller's office when the metadata disk hangs.
// A controller that is stuck in a write falls silent, and is replaced anyway; an
// idle one would be found out only by the next change, when time is short.
func (n *Node) resignWhileHung(ctx context.Context) {
	for {
		diskChanged := n.dirs.NextConditionChange()
		status, statusChanged := n.quorum.Status().Watch()
		if status.Active && n.dirs.MetadataWatch().Condition().Hung {
			if err := n.quorum.Resign(ctx); err != nil && ctx.Err() == nil {
				n.env.Logger.Warn("the metadata disk does not answer, but the controller's office could not be handed over", zap.Error(err))
			}
		}
		select {
		case <-diskChanged:
		case <-statusChanged:
		case <-ctx.Done():
			return
		}
	}
}
