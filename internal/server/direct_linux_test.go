//go:build !race

package server

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func directPair(t *testing.T) (ours, theirs net.Conn) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	if theirs, err = net.Dial("tcp", l.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if ours, err = l.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return direct(ours), theirs
}

func TestOnlyAPlainTCPSocketIsCalledDirectly(t *testing.T) {
	ours, theirs := directPair(t)
	if _, ok := ours.(roomReader); !ok || rawConn(ours) == nil {
		t.Errorf("a %T cannot wait without room, or cannot send files", ours)
	}
	if wrapped := (struct{ net.Conn }{theirs}); direct(wrapped) != net.Conn(wrapped) {
		t.Error("a wrapper of a socket was bypassed")
	}
}

func TestADirectSocketCarriesMoreThanItsBuffersHold(t *testing.T) {
	ours, theirs := directPair(t)
	sent, failure := body(doEcho, 16<<20), make(chan error, 1)
	go func() {
		_, err := ours.Write(sent)
		failure <- errors.Join(err, ours.Close())
	}()
	got, err := io.ReadAll(direct(theirs))
	if err := errors.Join(err, receive(t, failure)); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes, error %v", len(got), len(sent), err)
	}
}

func TestADirectSocketFailsAsAnyOther(t *testing.T) {
	ours, theirs := directPair(t)
	_ = ours.SetReadDeadline(time.Now().Add(time.Millisecond))
	if n, err := ours.Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read in silence gave %d bytes and %v", n, err)
	}
	_ = theirs.Close()
	_ = ours.SetWriteDeadline(time.Now().Add(patience))
	if _, err := ours.Write(make([]byte, 64<<20)); !peerIsGone(err) {
		t.Errorf("a write to nobody gave %v", err)
	}
}
