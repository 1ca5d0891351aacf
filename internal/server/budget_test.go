package server

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// tight has 6 MiB for frames with records, and 4 MiB for decoded requests.
var tight = Settings{MaxRequestBytes: 100 << 20, QueuedRequestBytes: 8 << 20, UnreadReplyBytes: 4 << 20}

func (f *fixture) connect() client {
	c, _ := f.pipe()
	return c
}

// expectRefusals checks the count of a limit, and that the log names it.
func (f *fixture) expectRefusals(at limit, least, most int64) {
	f.t.Helper()
	synctest.Wait()
	if count := f.stats.limits[at].refusals.Load(); count < least || count > most {
		f.t.Errorf("%d refusals at %s, want %d to %d", count, at, least, most)
	}
	if named := strings.Contains(f.reasons(), "("+string(at)+")"); named != (least > 0) {
		f.t.Errorf("of %s, the log says %q", at, f.reasons())
	}
}

func (f *fixture) expectWithin(limit time.Duration, do func()) {
	f.t.Helper()
	began := time.Now()
	if do(); time.Since(began) > limit {
		f.t.Errorf("it took %s, want at most %s", time.Since(began), limit)
	}
}

func TestAFrameTakesMemoryOnlyAsItArrives(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 100 << 20}, func(t *testing.T, f *fixture) {
		large := body(doEcho, 40<<20)
		c, request, sent := f.connect(), frame(keyBulk, 1, large), 0
		for _, upTo := range []int{100, 3000, 100 << 10, 3 << 20, 20 << 20} {
			c.send(request[sent:upTo])
			sent = upTo
			synctest.Wait()
			if lent := f.budget.bulk.lent.Load(); lent > int64(5*sent) || sent > homeBytes && lent < int64(sent) {
				t.Errorf("%d bytes are lent for %d that have arrived", lent, sent)
			}
		}
		c.send(request[sent:])
		c.expect(1, large)
	})
}

func TestFramesThatEachNeedMoreThanIsLeftAllFinish(t *testing.T) {
	inBubble(t, tight, func(_ *testing.T, f *fixture) {
		large := body(doNothing, 5<<20)
		request := frame(keyBulk, 1, large)
		var clients []client
		for range 10 {
			clients = append(clients, f.connect())
			clients[len(clients)-1].offer(request[:300<<10])
		}
		f.expectWithin(0, func() {
			for _, c := range clients {
				go func() { _, _ = c.Write(request[300<<10:]) }()
			}
			for range clients {
				f.next(1)
			}
		})
	})
}

func TestStalledLargeFramesHoldUpNoOrdinaryOne(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 100 << 20, QueuedRequestBytes: 16 << 20}, func(_ *testing.T, f *fixture) {
		start := frame(keyBulk, 1, body(doEcho, 10<<20))[:1<<20]
		for range 30 {
			f.connect().offer(start)
		}
		f.expectWithin(0, func() {
			f.connect().roundTrip(keyBulk, 2, body(doEcho, 1<<20-100))
			f.connect().roundTrip(keyControl, 3, body(doEcho, 100<<10))
			f.connect().roundTrip(keyInternal, 4, body(doEcho, 5<<20))
		})
	})
}

func TestTheSlowGiveWayOnlyWhenMemoryIsShort(t *testing.T) {
	for name, trickle := range map[string]bool{"stalled": false, "trickling": true} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, tight, func(_ *testing.T, f *fixture) {
				request := frame(keyBulk, 1, body(doEcho, 1<<20-100))
				for range 6 { // The share, and one outside it.
					c := f.connect()
					c.send(request[:900<<10])
					f.tasks.Go(func() {
						for err := error(nil); trickle && err == nil; time.Sleep(100 * time.Millisecond) {
							_, err = c.Write([]byte{0})
						}
					})
				}
				time.Sleep(20 * time.Second)
				f.expectRefusals(limitQueued, 0, 0)

				f.expectWithin(round, func() { f.connect().roundTrip(keyBulk, 2, body(doEcho, 1<<20-100)) })
				f.expectRefusals(limitQueued, 1, 1)
			})
		})
	}
}

func TestASenderThatKeepsUpIsNotEvicted(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 100 << 20, QueuedRequestBytes: 1}, func(_ *testing.T, f *fixture) {
		sent := body(doEcho, 1<<20)
		steady, request := f.connect(), frame(keyBulk, 1, sent)
		steady.send(request[:100<<10])
		f.connect().offer(frame(keyBulk, 2, body(doNothing, 100<<10)))
		for rest := request[100<<10:]; len(rest) > 0; rest = rest[min(len(rest), 30<<10):] {
			time.Sleep(100 * time.Millisecond)
			steady.send(rest[:min(len(rest), 30<<10)])
		}
		steady.expect(1, sent)
		f.next(1)
		f.next(2)
		f.expectRefusals(limitQueued, 0, 0)
	})
}

func TestSilenceInAFrameEndsItsConnection(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 1 << 20, StallTimeout: 7 * time.Second}, func(_ *testing.T, f *fixture) {
		c := f.connect()
		c.send(frame(keyBulk, 1, body(doEcho, 100))[:50])
		f.expectWithin(7*time.Second, func() { c.rest() })
		f.expectRefusals(limitStall, 1, 1)
	})
}

func TestParkedRequestsGiveWayAndHoldUpNeitherLightOnesNorNodes(t *testing.T) {
	inBubble(t, tight, func(_ *testing.T, f *fixture) {
		const heavy = 900 << 10 // Twice that is borrowed.
		for range 3 {
			f.connect().send(frame(keyControl, 1, body(doPark, heavy)))
			f.next(1)
		}
		waiter, follower := f.connect(), f.connect()
		waiter.send(frame(keyControl, 2, body(doEcho, heavy)))
		f.expectNothingServed()
		f.expectWithin(0, func() {
			f.connect().roundTrip(keyControl, 3, body(doEcho, 1000))
			follower.roundTrip(keyControl, 4, body(doFollower, 1))
			follower.roundTrip(keyControl, 5, body(doEcho, heavy))
		})
		f.expectWithin(forOutcome*round, func() { waiter.expect(2, body(doEcho, heavy)) })
		f.expectRefusals(limitQueued, 1, 1)
	})
}

func TestUnreadRepliesAreBoundedAndAReaderIsStillServed(t *testing.T) {
	inBubble(t, tight, func(t *testing.T, f *fixture) {
		large := body(doEcho, 2<<20-100)
		f.encode.Store(new(func(out *Output) error {
			copy(out.extend(len(large)), large)
			return nil
		}))
		for range 20 {
			f.connect().send(frame(keyControl, 1, body(doCustom, 1)))
			synctest.Wait()
		}
		if lent := f.budget.replies.lent.Load(); lent > 2*tight.UnreadReplyBytes+3<<20 {
			t.Errorf("%d bytes of replies wait", lent)
		}
		f.expectRefusals(limitUnread, 15, 16)
		f.connect().roundTrip(keyControl, 2, body(doEcho, 10<<10))

		time.Sleep(3 * round)
		if lent := f.budget.replies.lent.Load(); lent > tight.UnreadReplyBytes {
			t.Errorf("%d bytes of replies still wait", lent)
		}
		reader := f.connect()
		reader.send(frame(keyControl, 3, body(doCustom, 1)))
		reader.expect(3, large)
	})
}
