package server

import (
	"net"
	"testing"
)

// scriptedSocket is silent once before each of its deliveries.
type scriptedSocket struct {
	net.Conn
	deliveries [][]byte
	silent     func()
}

func (s *scriptedSocket) readInto(into room) (int, error) {
	into.offer()
	into.withdraw()
	s.silent()
	n := copy(into.offer(), s.deliveries[0])
	s.deliveries = s.deliveries[1:]
	return n, nil
}

func TestAnExpectedLargeFrameTakesOneReadAndNoBudgetBeforeItArrives(t *testing.T) {
	const whole = 1 << 20
	lender := &share{free: whole}
	large, few := body(doEcho, 16<<10), body(doEcho, 100)
	socket := &scriptedSocket{deliveries: [][]byte{large, few, large}, silent: func() {
		if lender.free != whole && lender.free != 0 {
			t.Errorf("a silent connection leaves %d bytes of the budget", lender.free)
		}
	}}
	in := &input{socket: socket, expect: lender}
	in.reset()
	receives := func(want []byte, free int64) {
		t.Helper()
		if err := in.receive(); err != nil || string(in.unread()) != string(want) || lender.free != free {
			t.Fatalf("read %d bytes with %d free and error %v, want %d with %d", len(in.unread()), lender.free, err, len(want), free)
		}
		in.discard(len(want))
	}
	receives(large, whole-windowBytes)
	receives(few, whole)
	lender.charge(whole)
	receives(large[:homeBytes], 0)
}
