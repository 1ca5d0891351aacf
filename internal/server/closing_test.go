package server

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"highwater/internal/peer"
)

func TestAnEvictedConnectionsNextRequestIsNotServed(t *testing.T) {
	inBubble(t, tight, func(_ *testing.T, f *fixture) {
		c := f.connect()
		c.send(frame(keyControl, 1, body(doPark, 3<<20)), frame(keyBulk, 2, body(doEcho, 1)))
		f.next(1)
		f.connect().send(frame(keyControl, 3, body(doNothing, 3<<20)))
		time.Sleep(2 * forOutcome * round)
		f.expectRefusals(limitQueued, 1, 1)
		f.next(3)
		f.expectNothingServed()
	})
}

func TestNothingIsServedAfterAReplyThatCouldNotBeSent(t *testing.T) {
	inBubble(t, roomy, func(_ *testing.T, f *fixture) {
		f.encode.Store(new(func(*Output) error { return errors.New("no reply") }))
		f.connect().send(frame(keyControl, 1, body(doCustom, 1)), frame(keyBulk, 2, body(doEcho, 1)))
		f.next(1)
		f.expectNothingServed()
	})
}

func TestAFollowersFetchIsNotHeldToAClientsLimits(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 1 << 20}, func(_ *testing.T, f *fixture) {
		large := body(doFollower, 5<<20)
		follower := f.connect()
		follower.roundTrip(keyControl, 1, body(doFollower, 1))
		follower.roundTrip(keyControl, 2, large)

		stranger := f.connect()
		stranger.offer(frame(keyControl, 3, large))
		f.expectRefusals(limitRequest, 1, 1)
	})
}

func TestTheLogNamesOurOwnAPIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		f := &fixture{t: t, logs: logs, Server: New(Settings{MaxRequestBytes: 20}, new(recorder), zap.New(core))}
		defer f.Close()
		f.connect().offer(frame(peer.KeyQuorum, 1, body(doEcho, 100)))
		if !strings.Contains(f.reasons(), "a Quorum frame") {
			t.Errorf("the log says %q", f.reasons())
		}
	})
}
