package api

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

// maxProduceItems bounds the topics and partitions of one request together.
// Without it, a frame of empty items would decode to thirty times its size.
const maxProduceItems = 100_000

var errTooManyProduceItems = fmt.Errorf("the request names more than %d topics and partitions", maxProduceItems)

// produceRequest is kmsg.ProduceRequest laid flat, so that decoding into a used
// one allocates nothing. Its byte slices alias the frame.
type produceRequest struct {
	transactionalID []byte // nil for none
	acks            int16
	timeoutMillis   int32
	topics          []produceTopic
	partitions      []producePartition // of all topics, in order
}

type produceTopic struct {
	name       []byte     // below v13
	id         kafka.UUID // from v13
	partitions int
}

type producePartition struct {
	index   int32
	records []byte
}

func (p *produceRequest) decode(body []byte, version int16) error {
	r := fieldReader{Reader: kbin.Reader{Src: body}, flexible: version >= 9}
	p.transactionalID = r.text()
	p.acks, p.timeoutMillis = r.Int16(), r.Int32()
	p.topics, p.partitions = p.topics[:0], p.partitions[:0]
	for topics := r.count(); topics > 0 && r.Ok(); topics-- {
		var topic produceTopic
		if version >= 13 {
			topic.id = r.Uuid()
		} else if topic.name = r.text(); topic.name == nil {
			return errors.New("malformed request: a topic has no name")
		}
		topic.partitions = r.count()
		if len(p.topics)+len(p.partitions)+topic.partitions >= maxProduceItems {
			return errTooManyProduceItems
		}
		for range topic.partitions {
			p.partitions = append(p.partitions, producePartition{index: r.Int32(), records: r.bytes()})
			r.skipTags()
		}
		r.skipTags()
		p.topics = append(p.topics, topic)
	}
	r.skipTags()
	if err := r.Complete(); err != nil {
		return fmt.Errorf("malformed request: %w", err)
	}
	return nil
}

// fieldReader reads the fields whose encoding changed with flexible versions.
type fieldReader struct {
	kbin.Reader
	flexible bool
}

func (r *fieldReader) count() int {
	if r.flexible {
		return max(int(r.CompactArrayLen()), 0)
	}
	return max(int(r.ArrayLen()), 0)
}

// text returns a string without copying it, or nil for null.
func (r *fieldReader) text() []byte {
	if r.flexible {
		return r.CompactNullableBytes()
	}
	if length := r.Int16(); length >= 0 {
		return r.Span(int(length))
	}
	return nil
}

func (r *fieldReader) bytes() []byte {
	if r.flexible {
		return r.CompactNullableBytes()
	}
	return r.NullableBytes()
}

func (r *fieldReader) skipTags() {
	if r.flexible {
		server.SkipTags(&r.Reader)
	}
}
