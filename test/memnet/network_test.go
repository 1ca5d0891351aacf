package memnet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pair is a connection from host "a" to host "b".
type pair struct {
	*Network
	a, b           *Host
	client, server net.Conn
}

func withPair(t *testing.T, test func(*testing.T, pair)) {
	synctest.Test(t, func(t *testing.T) {
		p := pair{Network: New()}
		p.a, p.b = p.Host("a"), p.Host("b")
		listener, err := p.b.Listen(":9092")
		expectError(t, err, nil)
		p.client, err = p.a.Dial(t.Context(), "b:9092")
		expectError(t, err, nil)
		p.server, err = listener.Accept()
		expectError(t, err, nil)
		test(t, p)
	})
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func send(t *testing.T, c net.Conn, data []byte) {
	t.Helper()
	_, err := c.Write(data)
	expectError(t, err, nil)
}

// expectRead checks all that arrives within a second, and what ends the read.
func expectRead(t *testing.T, c net.Conn, want []byte, end error) {
	t.Helper()
	expectError(t, c.SetReadDeadline(time.Now().Add(time.Second)), nil)
	got, err := io.ReadAll(c)
	if err == nil {
		err = io.EOF
	}
	expectError(t, err, end)
	if !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes, %.40q, want %d, %.40q", len(got), got, len(want), want)
	}
}

var (
	hello    = []byte("hello")
	errQuiet = os.ErrDeadlineExceeded
)

func TestBytesWrittenBeforeACloseArrive(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		send(t, p.client, hello)
		expectError(t, p.client.Close(), nil)
		expectRead(t, p.server, hello, io.EOF)
		_, err := p.server.Write(hello)
		expectError(t, err, syscall.EPIPE)
		_, err = p.client.Read(make([]byte, 1))
		expectError(t, err, net.ErrClosed)
	})
}

func TestAStalledReaderStallsItsWriter(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		data := bytes.Repeat(hello, BufferBytes/2)
		expectError(t, p.client.SetWriteDeadline(time.Now().Add(time.Second)), nil)
		written, err := p.client.Write(data)
		expectError(t, err, os.ErrDeadlineExceeded)
		if written != BufferBytes {
			t.Fatalf("wrote %d bytes before stalling, want %d", written, BufferBytes)
		}
		expectError(t, p.client.SetWriteDeadline(time.Time{}), nil)
		go func() { _, _ = p.client.Write(data[written:]) }()
		expectRead(t, p.server, data, errQuiet)
	})
}

func TestBlockedCallsAreInterrupted(t *testing.T) {
	for name, c := range map[string]struct {
		interrupt   func(pair)
		read, write error
	}{
		"by a close":        {func(p pair) { _ = p.client.Close() }, net.ErrClosed, net.ErrClosed},
		"by a new deadline": {func(p pair) { _ = p.client.SetDeadline(time.Now()) }, errQuiet, errQuiet},
		"by the peer's end": {func(p pair) { p.b.Kill() }, io.EOF, syscall.EPIPE},
	} {
		t.Run(name, func(t *testing.T) {
			withPair(t, func(t *testing.T, p pair) {
				read, write := make(chan error, 1), make(chan error, 1)
				go func() { _, err := p.client.Read(make([]byte, 1)); read <- err }()
				go func() { _, err := p.client.Write(bytes.Repeat(hello, BufferBytes)); write <- err }()
				synctest.Wait()
				c.interrupt(p)
				expectError(t, <-read, c.read)
				expectError(t, <-write, c.write)
			})
		})
	}
}

func TestACutHidesBytesAndClosesUntilHealed(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.Cut("a", "b")
		send(t, p.client, hello)
		p.a.Kill()
		send(t, p.server, hello)
		expectRead(t, p.server, nil, errQuiet)
		p.Heal("b", "a")
		expectRead(t, p.server, hello, io.EOF)
	})
}

func TestAOneWayCutLeavesTheOtherWayOpen(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.CutOneWay("a", "b")
		send(t, p.client, hello)
		send(t, p.server, hello)
		expectRead(t, p.server, nil, errQuiet)
		expectRead(t, p.client, hello, errQuiet)
		p.HealAll()
		expectRead(t, p.server, hello, errQuiet)
	})
}

func TestDialsToAnIsolatedHostHang(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.Isolate("b")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := p.Host("newcomer").Dial(ctx, "b:9092")
		expectError(t, err, context.DeadlineExceeded)
		_, err = p.b.Dial(t.Context(), "localhost:9092")
		expectError(t, err, nil)

		time.AfterFunc(time.Minute, func() { p.Rejoin("b") })
		_, err = p.a.Dial(t.Context(), "b:9092")
		expectError(t, err, nil)
	})
}

func TestAKilledHostIsSilentAndItsSuccessorTakesItsPorts(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		successor := p.Host("b")
		_, err := successor.Listen("b:9092")
		expectError(t, err, syscall.EADDRINUSE)

		p.b.Kill()
		_, err = p.a.Dial(t.Context(), "b:9092")
		expectError(t, err, syscall.ECONNREFUSED)
		_, err = p.b.Listen("b:9092")
		expectError(t, err, syscall.ENETDOWN)

		_, err = successor.Listen("b:9092")
		expectError(t, err, nil)
		_, err = p.a.Dial(t.Context(), "b:9092")
		expectError(t, err, nil)
		_, err = p.b.Dial(t.Context(), "b:9092")
		expectError(t, err, syscall.ENETDOWN)
	})
}
