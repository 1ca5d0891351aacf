package main

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"highwater/test/proc"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns both ends of a connection from this process, as node 1, to node 2.
func connect(t *testing.T) (n *network, caller, callee net.Conn) {
	n = newNetwork()
	n.pids[1] = os.Getpid()
	proxy, server := listen(t), listen(t)
	caller, err := net.Dial("tcp", proxy.Addr().String())
	must(t, err)
	front, err := proxy.Accept()
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var relay sync.WaitGroup
	relay.Go(func() { n.relay(ctx, front, &proc.Node{ID: 2}, server.Addr().String()) })
	callee, err = server.Accept()
	must(t, err)
	t.Cleanup(func() {
		cancel()
		relay.Wait()
		_, _ = caller.Close(), callee.Close()
	})
	return n, caller, callee
}

func receive(t *testing.T, conn net.Conn, within time.Duration) error {
	must(t, conn.SetReadDeadline(time.Now().Add(within)))
	_, err := conn.Read(make([]byte, 1))
	return err
}

func TestACutHoldsUpOneDirectionUntilItIsMended(t *testing.T) {
	n, caller, callee := connect(t)
	links := []link{{1, 2}}
	n.cut(links)
	for _, conn := range []net.Conn{caller, callee} {
		_, err := io.WriteString(conn, "x")
		must(t, err)
	}
	must(t, receive(t, caller, proc.Patience))
	must(t, caller.Close())
	if err := receive(t, callee, 50*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("something crossed the cut: %v", err)
	}
	n.mend(links, false)
	must(t, receive(t, callee, proc.Patience))
	if err := receive(t, callee, proc.Patience); !errors.Is(err, io.EOF) {
		t.Fatalf("after the caller hung up, the callee reads %v", err)
	}
}
