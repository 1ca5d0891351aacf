package node

import (
	"context"
	"errors"
	"time"

	"highwater/internal/format"
	"highwater/internal/logstore/dirs"
	"highwater/internal/quorum"
	"highwater/internal/vfs"
	"highwater/internal/wait"
)

// roomRetry is how soon a full disk is tried again.
const roomRetry = time.Second

// followLevel keeps the directories at the cluster's format level. They must be
// known to be that cluster's.
func (n *Node) followLevel(ctx context.Context) {
	for reached := format.Level(0); ; {
		status, err := n.quorum.Status().Await(ctx, func(s quorum.Status) bool { return s.Level > reached })
		if err != nil {
			return
		}
		switch err := n.dirs.RaiseLevel(status.Level); {
		case err == nil:
			reached = status.Level
		case errors.Is(err, dirs.ErrNotOpen):
			return
		case !vfs.NoSpace(err):
			n.fail(err)
			return
		default:
			if !wait.Sleep(ctx, roomRetry) {
				return
			}
		}
	}
}
