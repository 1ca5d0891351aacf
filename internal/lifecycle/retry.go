package lifecycle

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
)

// ask sends one request to the controller.
func ask[Reply kmsg.Response](ctx context.Context, b *Broker, request kmsg.Request, timeout time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := b.controller.Do(ctx, request)
	reply, _ := response.(Reply)
	return reply, err
}

// pause waits for d or for interrupt, and returns ctx's error if ctx has ended.
func pause(ctx context.Context, d time.Duration, interrupt <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-interrupt:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// troubleLog warns once per run of failures, and only of a run that lasts.
type troubleLog struct {
	logger   *zap.Logger
	message  string
	patience time.Duration

	since  time.Time
	warned bool
}

func (t *troubleLog) note(err error) {
	switch {
	case err == nil:
		t.since, t.warned = time.Time{}, false
	case t.since.IsZero():
		t.since = time.Now()
	case !t.warned && time.Since(t.since) >= t.patience:
		t.logger.Warn(t.message, zap.Error(err))
		t.warned = true
	}
}
