package cli

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyANodeThatNeverAnsweredIsShunnedAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := new(silentNodes).avoid(func(_ context.Context, _, address string) (net.Conn, error) {
			near, far := net.Pipe()
			if address == "idle" {
				go func() { _, _ = far.Write([]byte{1}) }()
			}
			return near, nil
		})
		listen := func(address string, patience time.Duration) error {
			conn, err := dial(t.Context(), "tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
			for err = conn.SetReadDeadline(time.Now().Add(patience)); err == nil; {
				_, err = conn.Read(make([]byte, 1))
			}
			return nil
		}
		for address, patience := range map[string]time.Duration{"paused": nodeTimeout, "idle": nodeTimeout, "cancelled": time.Millisecond} {
			first, second := listen(address, patience), listen(address, 0)
			if first != nil || (second != nil) != (address == "paused") {
				t.Errorf("the dials of %s gave %v, then %v", address, first, second)
			}
		}
		time.Sleep(shunPeriod)
		if err := listen("paused", 0); err != nil {
			t.Errorf("after %v: %v", shunPeriod, err)
		}
	})
}
