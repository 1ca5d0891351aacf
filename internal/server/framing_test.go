package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"slices"
	"testing"

	"go.uber.org/zap"
)

// recorder keeps the bodies that it is given, of any key.
type recorder struct{ bodies [][]byte }

func (r *recorder) Route(_ *Listener, key, version int16) (*Route, error) {
	return &Route{Class: Class(uint16(key) % 3), Flexible: version%2 != 0, Serve: func(_ context.Context, call *Call) (Reply, error) {
		r.bodies = append(r.bodies, bytes.Clone(call.Body))
		return nil, nil
	}}, nil
}

// wholeBodies reads a stream at one go, up to its first fault.
func wholeBodies(stream []byte) (bodies [][]byte) {
	for len(stream) >= prefixBytes {
		end := sizeBytes + int(binary.BigEndian.Uint32(stream))
		var call Call
		if end < sizeBytes+minHeaderBytes || end > len(stream) || call.Parse(stream[sizeBytes:end], stream[prefixBytes-1]%2 != 0) != nil {
			break
		}
		bodies, stream = append(bodies, call.Body), stream[end:]
	}
	return bodies
}

func FuzzFraming(f *testing.F) {
	f.Add(slices.Concat(frame(keyBulk, 1, body(doEcho, 3000)), frame(keyControl, 2, body(doEcho, 5)), frame(keyInternal, 3, body(doEcho, 9000))), uint16(700))
	f.Add([]byte{0x05, 0xa0, 0, 0, 0, 0, 0, 3, 1}, uint16(0))
	f.Fuzz(func(t *testing.T, stream []byte, piece uint16) {
		var served recorder
		s := New(Settings{MaxRequestBytes: 100 << 20, QueuedRequestBytes: 16 << 10}, &served, zap.NewNop())
		defer s.Close()
		near, far := net.Pipe()
		s.tasks.Go(func() {
			defer func() { _ = near.Close() }()
			for part := range slices.Chunk(stream, 1+int(piece)) {
				if _, err := near.Write(part); err != nil {
					return
				}
			}
		})
		newConn(s, far, &Listener{}).run()

		if want := wholeBodies(stream); !slices.EqualFunc(served.bodies, want, bytes.Equal) {
			t.Errorf("%d bodies were served, which are not the %d that were sent", len(served.bodies), len(want))
		}
		for _, share := range s.budget.shares() {
			if len(share.loans) > 0 {
				t.Errorf("%d loans were not repaid", len(share.loans))
			}
		}
	})
}
