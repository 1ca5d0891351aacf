package server

import (
	"testing"
	"testing/synctest"
	"time"
)

const burstFrameBytes = 16 << 10

// burst sends a frame of each size in one write, and returns when all are served.
func (f *fixture) burst(c client, sizes ...int) {
	f.t.Helper()
	var frames [][]byte
	for id, size := range sizes {
		frames = append(frames, frame(keyBulk, int32(id), body(doNothing, size)))
	}
	c.send(frames...)
	for id := range sizes {
		f.next(int32(id))
	}
	synctest.Wait()
}

// lent returns how much of the budget for records is in use.
func (f *fixture) lent() int64 {
	f.budget.bulk.mu.Lock()
	defer f.budget.bulk.mu.Unlock()
	return newBudget(f.settings.QueuedRequestBytes).bulk.free - f.budget.bulk.free
}

func TestEachBurstOfAPipeliningClientTakesOneRead(t *testing.T) {
	inBubble(t, roomy, func(t *testing.T, f *fixture) {
		c, socket := f.pipe()
		f.burst(c, burstFrameBytes, burstFrameBytes)
		socket.reads.Store(0)
		const rounds = 10
		for range rounds {
			time.Sleep(emptyWindowTimeout * 2 / 3)
			f.burst(c, burstFrameBytes, burstFrameBytes, burstFrameBytes)
			f.burst(c, burstFrameBytes)
		}
		if reads := socket.reads.Load(); reads != 2*rounds {
			t.Errorf("%d reads for %d bursts", reads, 2*rounds)
		}
	})
}

func TestASilentClientGivesItsWindowBackAndStaysConnected(t *testing.T) {
	inBubble(t, roomy, func(t *testing.T, f *fixture) {
		c, _ := f.pipe()
		f.burst(c, burstFrameBytes, burstFrameBytes)
		if lent := f.lent(); lent != windowBytes {
			t.Errorf("%d bytes are lent after a burst", lent)
		}
		time.Sleep(emptyWindowTimeout)
		if synctest.Wait(); f.lent() != 0 {
			t.Errorf("%d bytes are lent after the silence", f.lent())
		}
		c.roundTrip(keyBulk, 1, body(doEcho, burstFrameBytes))
	})
}

func TestAWindowIsKeptForNothingButPipelinedLargeFrames(t *testing.T) {
	for name, sizes := range map[string][]int{
		"a lone frame":        {burstFrameBytes},
		"a small frame last":  {burstFrameBytes, 100},
		"an oversized window": {burstFrameBytes, 2 * windowBytes},
	} {
		inBubble(t, roomy, func(t *testing.T, f *fixture) {
			c, _ := f.pipe()
			if f.burst(c, sizes...); f.lent() != 0 {
				t.Errorf("%s: %d bytes stay lent", name, f.lent())
			}
		})
	}
}

func TestAnEmptyWindowIsNotKeptFromAFullBudget(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 1 << 20, QueuedRequestBytes: windowBytes}, func(t *testing.T, f *fixture) {
		c, _ := f.pipe()
		if f.burst(c, burstFrameBytes, burstFrameBytes); f.lent() != 0 {
			t.Errorf("%d bytes stay lent", f.lent())
		}
	})
}

func TestAPauseInsideAFrameLosesNothingOfAKeptWindow(t *testing.T) {
	inBubble(t, roomy, func(_ *testing.T, f *fixture) {
		c, _ := f.pipe()
		echo := body(doEcho, burstFrameBytes)
		request := frame(keyBulk, 7, echo)
		for _, cut := range []int{1, prefixBytes, 2 * homeBytes} {
			f.burst(c, burstFrameBytes, burstFrameBytes)
			c.send(request[:cut])
			time.Sleep(3 * emptyWindowTimeout)
			c.send(request[cut:])
			c.expect(7, echo)
			f.next(7)
		}
	})
}
