package memnet

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizeBytes = 4
	// maxFrameBytes tells Kafka's frames from other traffic, such as HTTP.
	maxFrameBytes = 256 << 20
	// maxUnanswered bounds the memory of a connection whose requests get no replies.
	maxUnanswered = 4096
)

// Frame is one Kafka request or reply. A reply carries the key, version and
// client id of its request.
type Frame struct {
	Client, Server string // the names of the hosts that dialled and listened
	IsReply        bool
	Key, Version   int16
	CorrelationID  int32
	ClientID       string
	// Body is what follows the header's fixed fields. It must not be changed.
	Body []byte
}

// Request decodes the frame. It returns nil for a reply, for a key that kmsg
// does not know, and for a malformed body.
func (f Frame) Request() kmsg.Request {
	request := kmsg.RequestForKey(f.Key)
	if request == nil || f.IsReply {
		return nil
	}
	request.SetVersion(f.Version)
	if request.ReadFrom(f.afterTags(request.IsFlexible())) != nil {
		return nil
	}
	return request
}

// Response is Request for replies.
func (f Frame) Response() kmsg.Response {
	response := kmsg.ResponseForKey(f.Key)
	if response == nil || !f.IsReply {
		return nil
	}
	response.SetVersion(f.Version)
	if response.ReadFrom(f.afterTags(response.IsFlexible() && f.Key != kmsg.ApiVersions.Int16())) != nil {
		return nil
	}
	return response
}

func (f Frame) afterTags(headerHasTags bool) []byte {
	reader := kbin.Reader{Src: f.Body}
	if headerHasTags {
		kmsg.SkipTags(&reader)
	}
	return reader.Src
}

// framer finds the frames in one direction's bytes, however they are split.
type framer struct {
	parse   func(payload []byte) *Frame
	partial []byte
	opaque  bool // this is not Kafka's protocol
}

// consume takes bytes up to the end of the current frame, and returns that
// frame if they complete it.
func (f *framer) consume(data []byte) (taken int, frame *Frame) {
	if f.opaque {
		return len(data), nil
	}
	fill := func(size int) bool {
		more := min(max(size-len(f.partial), 0), len(data)-taken)
		f.partial = append(f.partial, data[taken:taken+more]...)
		taken += more
		return len(f.partial) >= size
	}
	if !fill(sizeBytes) {
		return taken, nil
	}
	size := binary.BigEndian.Uint32(f.partial)
	if size > maxFrameBytes {
		f.opaque = true
		return len(data), nil
	}
	if !fill(sizeBytes + int(size)) {
		return taken, nil
	}
	payload := f.partial[sizeBytes:]
	f.partial = nil
	return taken, f.parse(payload)
}

// conversation pairs a connection's replies with its requests.
type conversation struct {
	client, server string
	unanswered     []Frame // without their bodies
}

func (c *conversation) parseRequest(payload []byte) *Frame {
	reader := kbin.Reader{Src: payload}
	frame := Frame{Client: c.client, Server: c.server}
	frame.Key, frame.Version, frame.CorrelationID = reader.Int16(), reader.Int16(), reader.Int32()
	if id := reader.NullableString(); id != nil {
		frame.ClientID = *id
	}
	if !reader.Ok() {
		return nil
	}
	if len(c.unanswered) == maxUnanswered {
		c.unanswered = c.unanswered[1:]
	}
	c.unanswered = append(c.unanswered, frame)
	frame.Body = reader.Src
	return &frame
}

func (c *conversation) parseReply(payload []byte) *Frame {
	reader := kbin.Reader{Src: payload}
	id := reader.Int32()
	i := slices.IndexFunc(c.unanswered, func(f Frame) bool { return f.CorrelationID == id })
	if !reader.Ok() || i < 0 {
		return nil
	}
	frame := c.unanswered[i]
	c.unanswered = c.unanswered[i+1:] // replies are in order, so earlier requests get none
	frame.IsReply, frame.Body = true, reader.Src
	return &frame
}
