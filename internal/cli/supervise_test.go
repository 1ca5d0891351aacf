package cli

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

// troubledNode never gets to serve, and is slow to stop.
type troubledNode struct {
	failed   chan error
	stopTime time.Duration
	stopErr  error
}

func (troubledNode) AwaitServing(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
func (n troubledNode) Failed() <-chan error                 { return n.failed }
func (n troubledNode) Stop() error                          { time.Sleep(n.stopTime); return n.stopErr }

func TestAStopThatHangsIsGivenUpWithin25Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signalled, cancel := context.WithCancel(t.Context())
		cancel()
		began := time.Now()
		err := supervise(signalled, troubledNode{stopTime: time.Hour}, zap.NewNop(), func() { t.Error("announced") })
		if took := time.Since(began); !errors.Is(err, errStopTimedOut) || took >= 25*time.Second {
			t.Errorf("got %v after %v", err, took)
		}
		time.Sleep(time.Hour)
	})
}

func TestAFailedNodeIsStoppedAndEachReasonIsGivenOnce(t *testing.T) {
	failure := errors.New("disk gone")
	for stopErr, want := range map[error]string{nil: "disk gone", failure: "disk gone", errors.New("no sync"): "disk gone; no sync"} {
		n := troubledNode{failed: make(chan error, 1), stopErr: stopErr}
		n.failed <- failure
		if err := supervise(t.Context(), n, zap.NewNop(), func() { t.Error("announced") }); err == nil || oneLine(err) != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
