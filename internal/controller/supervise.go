package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"highwater/internal/metadata"
)

// checksPerSession sets how soon after its end a session is found expired.
const checksPerSession = 12

// verdict fences or unfences one broker.
type verdict struct {
	broker int32
	fence  bool
	reason string
}

// enforce carries out verdicts together, so that brokers that fail together
// enter the ELR together.
func (d *draft) enforce(verdicts []verdict) {
	var causes []string
	for _, v := range verdicts {
		d.addVisibly(metadata.Record{ChangeBroker: &metadata.BrokerChange{ID: v.broker, Fenced: v.fence, Cause: v.reason, Time: d.now.UTC()}})
		if v.fence {
			causes = append(causes, fmt.Sprintf("node %d was fenced: %s", v.broker, v.reason))
			d.log(zap.WarnLevel, "fenced a broker", zap.Int32("broker", v.broker), zap.String("reason", v.reason))
		} else {
			causes = append(causes, fmt.Sprintf("node %d was unfenced", v.broker))
			d.log(zap.InfoLevel, "unfenced a broker", zap.Int32("broker", v.broker))
		}
	}
	// With no verdict, a new controller's settings may still allow an election.
	d.repairPartitions(upheaval{cause: cmp.Or(strings.Join(causes, ", "), "the partition had no leader")})
}

// supervise keeps one sender and one vigil per registration, and acts on what the roster learns.
func (t *tenure) supervise() {
	ticker := time.NewTicker(max(t.settings.SessionTimeout/checksPerSession, time.Millisecond))
	defer ticker.Stop()
	senders := make(map[int32]runningSender)
	var dealtWith [3]<-chan struct{}
	for {
		im, imageChanged := t.store.Images().Watch()
		status, statusChanged := t.quorum.Status().Watch()
		rosterChanged := t.roster.changed()
		// Each change brings a new channel, so none is missed, whatever ended the wait.
		watched := [...]<-chan struct{}{imageChanged, statusChanged, rosterChanged}
		news := watched != dealtWith
		t.startSenders(im, senders)

		err := t.commit(t.ctx, func(d *draft) {
			d.followLevel(status.Level)
			d.storeInitialUsers() // Before any broker is unfenced.
			verdicts := t.roster.judge(d.image, status.Formed, d.now)
			if len(verdicts) == 0 && !news {
				return // An idle cluster's partitions are not looked at.
			}
			if d.enforce(verdicts); len(d.records) == 0 {
				d.forgetCandidates(t.roster.leaderServes)
			}
			if len(d.records) == 0 {
				d.finishReassignments()
			}
		})
		if err == nil {
			dealtWith = watched
		}
		select {
		case <-imageChanged:
		case <-statusChanged:
		case <-rosterChanged:
		case <-ticker.C:
		case <-t.ctx.Done():
			return
		}
	}
}

type runningSender struct {
	epoch int64
	stop  context.CancelFunc
}

func (t *tenure) startSenders(im *metadata.Image, running map[int32]runningSender) {
	for _, b := range im.Brokers() {
		old, found := running[b.ID]
		if found && old.epoch == b.Epoch {
			continue
		}
		if found {
			old.stop()
		}
		ctx, stop := context.WithCancel(t.ctx)
		running[b.ID] = runningSender{b.Epoch, stop}
		t.goroutines.Go(func() { t.keepVigil(ctx, b) })
		t.goroutines.Go(func() {
			defer stop()
			t.sendOrders(ctx, b)
		})
	}
}
