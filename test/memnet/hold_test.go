package memnet

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func requestFrame(correlationID int32, request kmsg.Request) []byte {
	request.SetVersion(request.MaxVersion())
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("tester")).AppendRequest(nil, request, correlationID)
}

func replyFrame(correlationID uint32, reply kmsg.Response) []byte {
	reply.SetVersion(reply.MaxVersion())
	const noTags = 0
	payload := reply.AppendTo(append(binary.BigEndian.AppendUint32(nil, correlationID), noTags))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

func isFetch(f Frame) bool { return f.Key == kmsg.Fetch.Int16() }

func TestAHeldRequestOutlivesItsSender(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		before := requestFrame(1, kmsg.NewPtrMetadataRequest())
		held := slices.Concat(requestFrame(2, kmsg.NewPtrFetchRequest()), requestFrame(3, kmsg.NewPtrMetadataRequest()))
		hold := p.Hold(isFetch)
		time.AfterFunc(time.Minute, func() { _, _ = p.client.Write(slices.Concat(before, held)) })
		expectError(t, hold.Await(t.Context()), nil)
		expectRead(t, p.server, before, errQuiet)
		p.a.Kill()
		expectRead(t, p.server, nil, errQuiet)
		hold.Release()
		expectRead(t, p.server, held, io.EOF)
		if hold.Count() != 1 {
			t.Errorf("caught %d frames, want 1", hold.Count())
		}
	})
}

func TestADroppedReplyResetsItsConnection(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		hold := p.Hold(func(f Frame) bool { return f.IsReply && isFetch(f) })
		request := requestFrame(1, kmsg.NewPtrFetchRequest())
		send(t, p.client, request)
		expectRead(t, p.server, request, errQuiet)
		send(t, p.server, replyFrame(1, kmsg.NewPtrFetchResponse()))
		hold.Drop()
		expectRead(t, p.client, nil, syscall.ECONNRESET)
		expectRead(t, p.server, nil, syscall.ECONNRESET)
	})
}

func TestAnEndedHoldCatchesNothing(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		hold := p.Hold(isFetch)
		hold.Drop()
		request := requestFrame(1, kmsg.NewPtrFetchRequest())
		send(t, p.client, request)
		expectRead(t, p.server, request, errQuiet)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expectError(t, hold.Await(ctx), context.DeadlineExceeded)
	})
}

func TestObserversSeeDecodedFramesHoweverTheyAreSplit(t *testing.T) {
	withPair(t, func(t *testing.T, p pair) {
		var seen []Frame
		p.Observe(func(f Frame) { seen = append(seen, f) })
		send(t, p.client, requestFrame(1, kmsg.NewPtrProduceRequest())) // never answered
		for piece := range slices.Chunk(requestFrame(2, &kmsg.FetchRequest{MaxBytes: 7}), 3) {
			send(t, p.client, piece)
		}
		send(t, p.server, replyFrame(2, &kmsg.FetchResponse{SessionID: 9}))

		if len(seen) != 3 {
			t.Fatalf("saw %d frames, want 3", len(seen))
		}
		if request, ok := seen[1].Request().(*kmsg.FetchRequest); !ok || request.MaxBytes != 7 {
			t.Errorf("the request decoded as %+v", request)
		}
		if reply, ok := seen[2].Response().(*kmsg.FetchResponse); !ok || reply.SessionID != 9 {
			t.Errorf("the reply decoded as %+v", reply)
		}
		if f := seen[2]; f.Client != "a" || f.Server != "b" || f.ClientID != "tester" {
			t.Errorf("the reply is labelled %+v", f)
		}
	})
}
