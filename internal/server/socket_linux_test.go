package server

import (
	"bytes"
	"io"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"highwater/internal/vfs"
)

func TestAConsumersProgressShowsWithinARegion(t *testing.T) {
	content := body(0, 16<<20) // More than the sockets hold.
	bothWays(t, content, func(t *testing.T, file vfs.File, _ *atomic.Int64, _ bool) {
		f, holders := start(t, roomy), make(chan *holder, 1)
		f.encode.Store(new(func(out *Output) error {
			holders <- out.unread.loan.holder
			return out.AppendRegion(&testRegion{file: file, length: len(content)})
		}))
		c := f.dial()
		c.send(frame(keyControl, 1, []byte{doCustom}))
		if _, err := io.CopyN(io.Discard, c, 8<<20); err != nil {
			t.Fatal(err)
		}
		if moved := receive(t, holders).moved.Load(); moved < paceBytes {
			t.Errorf("%d bytes count as moved", moved)
		}
	})
}

func TestThePiecesOfAReplySharePackets(t *testing.T) {
	const pieces = 2000
	content := body(0, 200)
	bothWays(t, content, func(t *testing.T, file vfs.File, _ *atomic.Int64, _ bool) {
		f := start(t, roomy)
		var regions []*testRegion
		for range pieces { // Those beyond copyBytes are sent one by one.
			regions = append(regions, &testRegion{file: file, length: len(content)})
		}
		f.replyWith("|", regions...)
		c := f.dial()
		c.send(frame(keyControl, 1, []byte{doCustom}))
		c.expect(1, bytes.Repeat(append(bytes.Clone(content), '|'), pieces))

		var info *unix.TCPInfo
		var infoErr error
		err := rawConn(c.Conn).Control(func(fd uintptr) { info, infoErr = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) })
		if err != nil || infoErr != nil {
			t.Fatal(err, infoErr)
		}
		if info.Data_segs_in > 130 { // A packet holds at most 17 pieces.
			t.Errorf("the reply took %d packets", info.Data_segs_in)
		}
	})
}
