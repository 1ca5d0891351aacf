package devcluster

import (
	"net"
	"testing"
)

func TestAPortIsUsedIfItIsFreeAndAnotherIfNot(t *testing.T) {
	listen := func(port int) (net.Listener, int) {
		l, err := listenPreferring(port)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		return l, l.Addr().(*net.TCPAddr).Port
	}
	holder, usual := listen(0)
	if _, got := listen(usual); got == usual {
		t.Errorf("port %d was taken twice", got)
	}
	_ = holder.Close()
	if _, got := listen(usual); got != usual {
		t.Errorf("got port %d, though %d is free", got, usual)
	}
}
