package server

import (
	"bytes"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
)

func TestFramesOfAnySizeSurviveAnySplit(t *testing.T) {
	f := start(t, Settings{MaxRequestBytes: 1 << 20, QueuedRequestBytes: 1})
	c, random := f.dial(), rand.New(rand.NewPCG(1, 2))
	overhead := len(frame(keyBulk, 0, nil))
	sizes := []int{1, 300, homeBytes - overhead, homeBytes - overhead + 1, 16 << 10, windowBytes - overhead, windowBytes, 300 << 10}
	var stream []byte
	var bodies [][]byte
	for id := range int32(200) {
		bodies = append(bodies, body([]byte{doEcho, doEcho, doPark}[random.IntN(3)], sizes[random.IntN(len(sizes))]))
		stream = append(stream, frame(int16(random.IntN(2)), id, bodies[id])...)
	}
	go func() {
		for len(stream) > 0 {
			n := min(1+random.IntN(1<<random.IntN(19)), len(stream))
			_, _ = c.Write(stream[:n])
			stream = stream[n:]
		}
	}()
	for id, sent := range bodies {
		if reply := f.next(int32(id)); reply.gate != nil {
			close(reply.gate)
		}
		c.expect(int32(id), sent)
	}
}

func TestRepliesKeepTheOrderOfRequests(t *testing.T) {
	f := start(t, roomy)
	c, parked, ready := f.dial(), body(doPark, 10), body(doEcho, 10)
	c.send(frame(keyBulk, 1, ready), frame(keyBulk, 2, parked), frame(keyBulk, 3, parked), frame(keyBulk, 4, ready))
	f.next(1)
	second, third := f.next(2), f.next(3)
	f.next(4)
	c.expect(1, ready) // It does not wait for those behind it.
	close(third.gate)
	close(second.gate)
	c.expect(2, parked)
	c.expect(3, parked)
	c.expect(4, ready)
}

func TestUnansweredRequestsAreServedAfterAHangUp(t *testing.T) {
	f := start(t, roomy)
	c := f.dial()
	c.send(frame(keyControl, 0, body(doPark, 1)))
	for id := range int32(20) {
		c.send(frame(keyBulk, 1+id, body(doNothing, 1000)))
	}
	c.send(frame(keyBulk, 99, body(doNothing, 1000))[:500])
	first := f.next(0)
	_ = c.Close()
	if runtime.GOOS != "linux" {
		close(first.gate) // Elsewhere a hang-up hides behind a full buffer.
	}
	for id := range int32(20) {
		f.next(1 + id)
	}
	f.Close()
	if len(f.served) > 0 {
		t.Error("half a request was served")
	}
}

func TestAHangUpEndsAParkedRequest(t *testing.T) {
	for name, behind := range map[string][]byte{
		"alone":                 nil,
		"with another waiting":  frame(keyControl, 2, body(doEcho, 10)),
		"with part of a prefix": {0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, roomy)
			c := f.dial()
			c.send(frame(keyControl, 1, body(doPark, 5000)), behind)
			parked := f.next(1)
			_ = c.Close()
			receive(t, parked.hurried)
		})
	}
}

func TestAClientThatOnlyStoppedSendingGetsItsReply(t *testing.T) {
	c := start(t, roomy).dial()
	c.send(frame(keyControl, 1, body(doPark, 10)))
	_ = c.Conn.(*net.TCPConn).CloseWrite()
	c.expect(1, body(doPark, 10))
}

func TestCloseEndsParkedRequestsAndConnections(t *testing.T) {
	f := start(t, roomy)
	c := f.dial()
	c.send(frame(keyBulk, 1, body(doPark, 10)), frame(keyControl, 2, body(doPark, 10)))
	parked := f.next(1)
	f.Close()
	receive(t, parked.hurried)
	c.rest()
}

func TestABadFrameClosesItsConnectionAlone(t *testing.T) {
	announce := func(size int32, key int16) []byte {
		return kbin.AppendInt16(kbin.AppendInt16(kbin.AppendInt32(nil, size), key), 0)
	}
	for reason, bad := range map[string][]byte{
		"-1 bytes is not a Kafka request": announce(-1, keyBulk),
		"0 bytes is not a Kafka request":  {0, 0, 0, 0},
		"above the limit of 16777216":     announce(16<<20+1, keyBulk),
		"above the limit of 4194304":      announce(4<<20+1, keyControl),
		"above the limit of 134217728":    announce(1<<31-1, keyInternal),
		"API 77 is not served":            announce(100, 77),
		"looks like HTTP":                 []byte("GET / HTTP/1.1\r\n"),
		"looks like a TLS handshake":      {0x16, 3, 1, 2, 0, 1, 0, 1},
		"is cut short":                    append(announce(10, keyBulk), 0, 0, 0, 1, 0, 50),
		"told to fail":                    frame(keyBulk, 2, body(doFail, 10)),
	} {
		t.Run(reason, func(t *testing.T) {
			f := start(t, roomy)
			good, c := f.dial(), f.dial()
			c.send(frame(keyBulk, 1, body(doEcho, 10)), bad)
			c.expect(1, body(doEcho, 10))
			if rest := c.rest(); len(rest) > 0 {
				t.Errorf("the bad frame was answered with %x", rest)
			}
			if !strings.Contains(f.reasons(), reason) {
				t.Errorf("the log says %q", f.reasons())
			}
			good.roundTrip(keyBulk, 3, body(doEcho, 10))
		})
	}
}

func TestAnIdleConnectionHoldsLittle(t *testing.T) {
	const connections = 200
	f, request := start(t, roomy), bytes.Repeat([]byte{doEcho}, 16<<10)
	held := func() int64 {
		runtime.GC()
		runtime.GC() // The second empties the pools.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	before := held()
	for range connections {
		f.dial().roundTrip(keyBulk, 1, request)
		f.next(1)
	}
	if each := (held() - before) / connections; each > 32<<10 {
		t.Errorf("an idle connection holds %d bytes", each)
	}
}
