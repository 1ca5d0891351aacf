package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/quorum"
)

var errOutcomeUnknown = kafka.Errorf(kerr.RequestTimedOut, "the controller could not confirm the change, which may yet take effect")

// tenure is a controller's time in office: one Raft term. Whatever it knows
// beyond the image ends with it.
type tenure struct {
	*Controller
	term      uint64
	clusterID string
	roster    *roster

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	deciding  iolock.Mutex // held from reading the image until the commit
	unsettled bool         // a proposal's fate is unknown
}

func (c *Controller) beginTenure(ctx context.Context, status quorum.Status) *tenure {
	t := &tenure{
		Controller: c, term: status.Term, clusterID: status.ClusterID, deciding: iolock.New(),
		roster: newRoster(c.settings.SessionTimeout, c.store.Image().Index, time.Now()),
	}
	t.roster.inherit(c.store.Image(), status.Predecessor, time.Now())
	t.ctx, t.cancel = context.WithCancel(ctx)
	t.goroutines.Go(t.supervise)
	t.goroutines.Go(t.recoverLeaders)
	if c.settings.LeaderBalanceInterval > 0 {
		t.goroutines.Go(t.balanceLeaders)
	}
	return t
}

func (t *tenure) end() {
	t.cancel()
	t.goroutines.Wait()
}

// commit runs decide on the latest image and commits its records, if it has
// any. It runs decide again if another entry came between. NOT_CONTROLLER means
// that nothing changed.
func (t *tenure) commit(ctx context.Context, decide func(*draft)) error {
	if err := t.deciding.LockContext(ctx); err != nil {
		return t.notAttempted()
	}
	defer t.deciding.Unlock()

	for ctx.Err() == nil {
		im := t.store.Image()
		if t.unsettled {
			// Until an empty entry has followed the doubtful one through the
			// log, even a refusal might rest on an image that is about to change.
			if _, err := t.propose(ctx, metadata.Entry{Base: im.Revision}); err != nil {
				break
			}
			continue
		}
		d := &draft{image: im, now: time.Now(), settings: &t.settings, mutations: mutationsOf(ctx)}
		decide(d)
		if len(d.records) == 0 {
			return nil
		}
		if err := d.checkLevel(); err != nil {
			return err
		}
		applied, err := t.propose(ctx, metadata.Entry{Base: im.Revision, Records: d.records})
		if !applied && !t.unsettled {
			d.mutations.Refund(time.Now())
		}
		if err != nil {
			return err
		}
		if applied {
			t.lossyElections.Add(d.lossyElections)
			for _, n := range d.notes {
				t.logger.Log(n.level, n.message, n.fields...)
			}
			return nil
		}
	}
	return t.notAttempted()
}

func (t *tenure) notAttempted() error {
	if t.ctx.Err() != nil {
		return kerr.NotController
	}
	return kafka.Errorf(kerr.RequestTimedOut, "the controller did not get to the request in time")
}

func (t *tenure) propose(ctx context.Context, entry metadata.Entry) (applied bool, err error) {
	data, err := entry.Encode()
	if err != nil {
		return false, err
	}
	index, err := t.quorum.Propose(ctx, t.term, data)
	if errors.Is(err, quorum.ErrNotLeader) {
		return false, kerr.NotController
	}
	outcome := metadata.Forgotten
	if err == nil {
		outcome = t.store.Outcome(index)
	}
	if t.unsettled = outcome == metadata.Forgotten; t.unsettled {
		t.logger.Debug("a proposal's fate is unknown", zap.Error(err))
		return false, errOutcomeUnknown
	}
	return outcome == metadata.Applied, nil
}
