package server

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// sendAt sends in the background, as a link of that many bytes a second would.
func (f *fixture) sendAt(rate int, data []byte) {
	c := f.connect()
	f.tasks.Go(func() {
		for part := range slices.Chunk(data, rate/10) {
			if _, err := c.Write(part); err != nil {
				return
			}
			time.Sleep(time.Second / 10)
		}
	})
}

func (f *fixture) replyWithBytes(size int) []byte {
	reply := body(doEcho, size)
	f.encode.Store(new(func(out *Output) error {
		copy(out.extend(size), reply)
		return nil
	}))
	return reply
}

func TestLargeFramesOnSlowLinksTakeTurns(t *testing.T) {
	inBubble(t, tight, func(t *testing.T, f *fixture) {
		const producers = 3
		request := frame(keyBulk, 1, body(doNothing, 20<<20))
		for range producers {
			f.sendAt(3<<19, request)
		}
		time.Sleep(time.Minute)
		if len(f.served) != producers {
			t.Errorf("%d of %d were served: %s", len(f.served), producers, f.reasons())
		}
	})
}

func TestLargeFramesLoseTheirTurnsWhenTheLineIsStuck(t *testing.T) {
	inBubble(t, tight, func(_ *testing.T, f *fixture) {
		stalled := frame(keyBulk, 1, body(doEcho, 10<<20))[:200<<10]
		for range 100 {
			f.connect().offer(stalled)
		}
		const rounds = 20
		time.Sleep(rounds * round)
		f.expectRefusals(limitQueued, rounds+1, 100) // Not only the first in line.
	})
}

func TestASteadyProducerDoesNotKeepTheTurn(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 100 << 20, QueuedRequestBytes: 1}, func(_ *testing.T, f *fixture) {
		// No write but the last ends where a frame does.
		f.sendAt(400_000, bytes.Repeat(frame(keyBulk, 1, body(doNothing, 20_001)), 400))
		time.Sleep(time.Second)
		f.expectWithin(round, func() { f.connect().roundTrip(keyBulk, 2, body(doEcho, 3<<20)) })
	})
}

func TestAClientHasAWholeRoundToReadWhatWasParked(t *testing.T) {
	inBubble(t, tight, func(_ *testing.T, f *fixture) {
		heavy, c := body(doPark, 3<<20), f.connect()
		c.send(frame(keyControl, 1, heavy))
		parked := f.next(1)
		f.connect().send(frame(keyControl, 2, body(doNothing, 3<<20)))
		time.Sleep(3*round - round/10)
		close(parked.gate)
		time.Sleep(round / 5)
		c.expect(1, heavy)
	})
}

func TestAReaderThatKeepsUpIsNotEvicted(t *testing.T) {
	for _, size := range []int{1000 << 10, 20 << 20} {
		inBubble(t, Settings{MaxRequestBytes: 1 << 20, UnreadReplyBytes: 1}, func(t *testing.T, f *fixture) {
			f.replyWithBytes(size)
			c := f.connect()
			c.send(frame(keyControl, 1, body(doCustom, 1)))
			step := min(size/paceParts, paceBytes) * 2 / 10
			for left := size; left > 0; left -= step {
				if _, err := io.CopyN(io.Discard, c, int64(min(left, step))); err != nil {
					t.Fatalf("with %d of %d bytes left: %s", left, size, f.reasons())
				}
				time.Sleep(round / 10)
			}
		})
	}
}

func TestClientsThatDoNotReadCostNoNodeItsReply(t *testing.T) {
	inBubble(t, tight, func(_ *testing.T, f *fixture) {
		large := f.replyWithBytes(2<<20 - 100)
		for range 6 {
			f.connect().send(frame(keyControl, 1, body(doCustom, 1)))
			synctest.Wait()
		}
		node := f.connect()
		node.send(frame(keyInternal, 2, body(doCustom, 1)))
		time.Sleep(3 * round)
		node.expect(2, large)
	})
}
