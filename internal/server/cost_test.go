//go:build linux

package server

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

// sink does the unavoidable work of a write: checksum it, and store it.
type sink struct {
	file     *os.File
	position int64
	route    Route
}

func (s *sink) store(data []byte) error {
	binary.BigEndian.PutUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
	_, err := s.file.WriteAt(data, s.position%(32<<20))
	s.position += int64(len(data))
	return err
}

func (s *sink) Route(*Listener, int16, int16) (*Route, error) { return &s.route, nil }
func (s *sink) Ready() bool                                   { return true }
func (s *sink) Await(context.Context)                         {}
func (s *sink) Encode(*Output) error                          { return nil }
func (s *sink) Release()                                      {}

func (s *sink) serveBare(socket net.Conn) {
	buffer, reply := make([]byte, 1<<20), []byte{0, 0, 0, 4, 0, 0, 0, 0}
	for {
		if _, err := io.ReadFull(socket, buffer[:sizeBytes]); err != nil {
			return
		}
		data := buffer[:binary.BigEndian.Uint32(buffer)]
		if _, err := io.ReadFull(socket, data); err != nil || s.store(data) != nil {
			return
		}
		_, _ = socket.Write(reply)
	}
}

// cpuToServe sends 16 KiB frames, five in flight, and returns the CPU time of
// the process less that of the sending thread.
func cpuToServe(b *testing.B, frames int, serve func(net.Conn)) time.Duration {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	go func() {
		if socket, err := l.Accept(); err == nil {
			serve(socket)
			_ = socket.Close()
		}
	}()
	socket, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = socket.Close() }()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	others := func() time.Duration {
		var process, thread unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &process)
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &thread)
		return time.Duration(process.Nano() - thread.Nano())
	}
	const inFlight = 5
	request, reply, before := frame(keyBulk, 0, body(doEcho, 16<<10)), make([]byte, 8), others()
	for i := range frames + inFlight {
		if i >= inFlight {
			_, err = io.ReadFull(socket, reply)
		}
		if i < frames && err == nil {
			_, err = socket.Write(request)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	return others() - before
}

func BenchmarkPipelineAgainstABareLoop(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "log"))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	s := &sink{file: file}
	s.route = Route{Class: Bulk, Serve: func(_ context.Context, call *Call) (Reply, error) { return s, s.store(call.Body) }}
	server := New(roomy, s, zap.NewNop())
	defer server.Close()
	server.AdmitClients()

	const frames = 4096
	cpuToServe(b, frames, s.serveBare) // Warms the page cache.
	var ours, bare time.Duration
	b.ReportAllocs()
	for b.Loop() {
		bare += cpuToServe(b, frames, s.serveBare)
		ours += cpuToServe(b, frames, func(socket net.Conn) { newConn(server, socket, &Listener{}).run() })
	}
	b.ReportMetric(float64(ours)/float64(bare), "cpu/bare")
}
