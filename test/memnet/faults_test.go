package memnet

import (
	"context"
	"io"
	"syscall"
	"testing"
	"time"
)

func TestPausedHostIsSilentButAcceptsDials(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.b.Pause()
		second, err := p.a.Dial(t.Context(), "b:9092")
		expectError(t, err, nil)
		expectRead(t, second, nil, errQuiet)
		go func() {
			_, _ = p.server.Write(hello)
			_ = p.server.Close()
		}()
		expectRead(t, p.client, nil, errQuiet)
		p.b.Resume()
		expectRead(t, p.client, hello, io.EOF)
	})
}

func TestPausedHostSendsItsCloseWhenKilled(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.b.Pause()
		expectError(t, p.server.Close(), nil)
		expectRead(t, p.client, nil, errQuiet)
		p.b.Kill()
		expectRead(t, p.client, nil, io.EOF)
	})
}

func TestDelayedBytesArriveLateAndInOrder(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.Delay("a", "b", 1500*time.Millisecond)
		send(t, p.client, hello[:2])
		p.Delay("a", "b", 0)
		send(t, p.client, hello[2:])
		expectError(t, p.client.Close(), nil)
		expectRead(t, p.server, nil, errQuiet)
		expectRead(t, p.server, hello, io.EOF)
	})
}

func TestResetLosesWhatIsOnItsWay(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		p.SetLatency(time.Millisecond)
		send(t, p.client, hello)
		p.Reset("a", "b")
		expectRead(t, p.server, nil, syscall.ECONNRESET)
		expectRead(t, p.client, nil, syscall.ECONNRESET)
	})
}

func TestDialsMeetTheChosenAbsence(t *testing.T) {
	for absence, want := range map[Absence]struct{ dial, read error }{
		Refused:     {dial: syscall.ECONNREFUSED},
		Vanished:    {dial: context.DeadlineExceeded},
		Unreachable: {dial: syscall.EHOSTUNREACH},
		ProxyHangs:  {read: errQuiet},
		ProxyCloses: {read: io.EOF},
	} {
		withPair(t, func(t *testing.T, p pair) {
			p.SetAbsence("b", absence)
			p.b.Kill()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			c, err := p.a.Dial(ctx, "b:9092")
			if expectError(t, err, want.dial); err != nil {
				return
			}
			expectRead(t, c, nil, want.read)
			_, err = p.Host("b").Listen(":9092")
			expectError(t, err, nil)
			expectRead(t, c, nil, io.EOF)
		})
	}
}
