package server

import (
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests show that something does not happen, or happens late. They run on
// pipes, where synctest can tell that the server has nothing left to do.

type countingConn struct {
	net.Conn
	writes atomic.Int32
}

func (c *countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func (f *fixture) pipe() (client, *countingConn) {
	near, far := net.Pipe()
	socket := &countingConn{Conn: far}
	f.tasks.Go(newConn(f.Server, socket, &Listener{Clients: true, Nodes: true}).run)
	f.t.Cleanup(func() { _ = near.Close() })
	return client{near, f.t}, socket
}

// offer sends in the background, since a pipe buffers nothing.
func (c client) offer(data []byte) {
	go func() { _, _ = c.Write(data) }()
	synctest.Wait()
}

func (f *fixture) expectNothingServed() {
	f.t.Helper()
	if synctest.Wait(); len(f.served) > 0 {
		f.t.Fatalf("request %d was served too early", (<-f.served).id)
	}
}

func inBubble(t *testing.T, settings Settings, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, settings)
		f.AdmitClients()
		test(t, f)
	})
}

func TestOnlyBulkRequestsOverlap(t *testing.T) {
	for _, keys := range [][2]int16{{keyBulk, keyControl}, {keyControl, keyBulk}, {keyControl, keyControl}} {
		inBubble(t, roomy, func(_ *testing.T, f *fixture) {
			c, _ := f.pipe()
			c.send(frame(keys[0], 1, body(doPark, 1)), frame(keys[1], 2, body(doEcho, 1)))
			first := f.next(1)
			f.expectNothingServed()
			close(first.gate)
			c.expect(1, body(doPark, 1))
			c.expect(2, body(doEcho, 1))
		})
	}
}

func TestThePipelineIsBounded(t *testing.T) {
	const maxPipelined = 10
	inBubble(t, Settings{MaxRequestBytes: 1 << 20, MaxInFlight: maxPipelined}, func(_ *testing.T, f *fixture) {
		c, _ := f.pipe()
		for id := range int32(maxPipelined + 1) {
			c.send(frame(keyBulk, id, body(doPark, 1)))
		}
		first := f.next(0)
		for id := range int32(maxPipelined - 1) {
			f.next(1 + id)
		}
		f.expectNothingServed()
		close(first.gate)
		f.next(maxPipelined)
	})
}

func TestRequestsThatArriveTogetherShareOneWrite(t *testing.T) {
	inBubble(t, roomy, func(t *testing.T, f *fixture) {
		c, socket := f.pipe()
		echo := body(doEcho, 100)
		c.send(frame(keyBulk, 1, echo), frame(keyBulk, 2, body(doNothing, 100)), frame(keyBulk, 3, echo), frame(keyBulk, 4, echo)[:50])
		c.expect(1, echo)
		c.expect(3, echo)
		if writes := socket.writes.Load(); writes != 1 {
			t.Errorf("%d writes", writes)
		}
	})
}

func TestClientsWaitForAdmissionAndNodesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, roomy)
		consumer, _ := f.pipe()
		node, _ := f.pipe()
		consumer.send(frame(keyControl, 1, body(doEcho, 10)))
		node.roundTrip(keyInternal, 2, body(doEcho, 10))
		node.roundTrip(keyControl, 3, body(doFollower, 10))
		f.next(2)
		f.next(3)
		f.expectNothingServed()
		f.AdmitClients()
		consumer.expect(1, body(doEcho, 10))
	})
}

func TestOnlyIdleClientsAreDisconnected(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 1 << 20, IdleTimeout: time.Minute}, func(t *testing.T, f *fixture) {
		idle, _ := f.pipe()
		node, _ := f.pipe()
		parked, _ := f.pipe()
		parked.send(frame(keyControl, 1, body(doPark, 1)))
		reply := f.next(1)
		node.roundTrip(keyInternal, 2, body(doEcho, 1))
		time.Sleep(50 * time.Second)
		idle.roundTrip(keyControl, 3, body(doEcho, 1))

		began := time.Now()
		if idle.rest(); time.Since(began) != time.Minute {
			t.Errorf("closed after %s", time.Since(began))
		}
		time.Sleep(time.Hour)
		node.roundTrip(keyInternal, 4, body(doEcho, 1))
		close(reply.gate)
		parked.expect(1, body(doPark, 1))
		parked.roundTrip(keyControl, 5, body(doEcho, 1))
	})
}

func TestAClientThatReadsNothingIsDisconnected(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 1 << 20, IdleTimeout: time.Minute}, func(t *testing.T, f *fixture) {
		c, _ := f.pipe()
		c.send(frame(keyControl, 1, body(doEcho, 1)))
		time.Sleep(2 * time.Minute)
		if rest := c.rest(); len(rest) > 0 {
			t.Errorf("the reply was still on offer: %x", rest)
		}
	})
}
