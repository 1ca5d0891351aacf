package server

import "testing"

func TestCountingARequestAllocatesNothing(t *testing.T) {
	s, call := newStats(), &Call{Version: 9}
	var out Output
	allocations := testing.AllocsPerRun(100, func() {
		out.timing = s.count(call, s.now())
		out.CountError(6)
		out.timing.end()
	})
	if counted := s.apis[0].Load().requests[9].Load(); allocations != 0 || counted != 101 {
		t.Errorf("%v allocations for each of %d requests", allocations, counted)
	}
}
