package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

const (
	producesInFlight = 5
	fetchBytes       = 1 * mib
)

// load drives a server over one connection, with one ready-made batch, and
// checks every reply.
type load struct {
	conn    net.Conn
	replies *bufio.Reader
	frame   []byte // the last reply
	batch   []byte // of any size and codec

	topic     string
	partition int32

	sent, answered int32 // correlation ids
	end            int64 // the offset after all that was acknowledged
}

func connect(ctx context.Context, s *server) (*load, error) {
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	return newLoad(conn, 0), nil
}

func newLoad(conn net.Conn, partition int32) *load {
	return &load{conn: conn, replies: bufio.NewReader(conn), batch: newBatch(), topic: topic, partition: partition}
}

func produceRequest(name string, partition int32, batch []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{
		Version: produceVersion, Acks: -1, TimeoutMillis: 30_000,
		Topics: []kmsg.ProduceRequestTopic{{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batch}}}},
	}
}

func (l *load) close() { _ = l.conn.Close() }

func (l *load) recordsPerBatch() int64 { return int64(record.Batch(l.batch).Count()) }

// produce appends the batches that fit in size bytes, and at least one, with acks=all.
func (l *load) produce(size int) error {
	request := encode(produceRequest(l.topic, l.partition, l.batch))
	for last := l.sent + int32(max(1, size/len(l.batch))); l.answered < last; {
		for l.sent < min(last, l.answered+producesInFlight) {
			if err := l.send(request); err != nil {
				return err
			}
		}
		if err := l.awaitAcknowledgement(); err != nil {
			return err
		}
	}
	return nil
}

func (l *load) awaitAcknowledgement() error {
	offset, err := l.acknowledgedOffset()
	if err != nil {
		return err
	}
	if offset != l.end {
		return fmt.Errorf("a batch was acknowledged at offset %d, want %d", offset, l.end)
	}
	l.end += l.recordsPerBatch()
	return nil
}

func (l *load) acknowledgedOffset() (int64, error) {
	reply := kmsg.ProduceResponse{Version: produceVersion}
	if err := l.receive(&reply); err != nil {
		return 0, err
	}
	partition := reply.Topics[0].Partitions[0]
	return partition.BaseOffset, kerr.ErrorForCode(partition.ErrorCode)
}

// fetchAll reads the log through, and compares it with what was produced.
func (l *load) fetchAll() error { return l.fetchFrom(0) }

func (l *load) fetchFrom(offset int64) error {
	for offset < l.end {
		fetched, err := l.fetchAt(readUncommitted, offset)
		if err != nil {
			return err
		}
		records := fetched.RecordBatches
		if len(records) < len(l.batch) {
			return fmt.Errorf("there is no batch at offset %d", offset)
		}
		for batch := range slices.Chunk(records[:len(records)-len(records)%len(l.batch)], len(l.batch)) {
			if int64(binary.BigEndian.Uint64(batch)) != offset || !bytes.Equal(batch[magicAt:], l.batch[magicAt:]) {
				return fmt.Errorf("the batch at offset %d is not the one that was sent", offset)
			}
			offset += l.recordsPerBatch()
		}
	}
	return nil
}

func (l *load) fetchAt(isolation int8, offset int64) (fetched kmsg.FetchResponseTopicPartition, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = l.partition, offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes, request.MaxWaitMillis, request.IsolationLevel = fetchVersion, 1, 500, isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	if err := l.send(encode(request)); err != nil {
		return fetched, err
	}
	reply := kmsg.FetchResponse{Version: fetchVersion}
	if err := l.receive(&reply); err != nil {
		return fetched, err
	}
	if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
		return fetched, err
	}
	fetched = reply.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}

// encode frames a request, with a null client id.
func encode(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)
}

func (l *load) send(request []byte) error {
	l.sent++
	binary.BigEndian.PutUint32(request[sizeBytes+requestCorrelationAt:], uint32(l.sent))
	_, err := l.conn.Write(request)
	return err
}

func (l *load) receive(reply kmsg.Response) (err error) {
	if l.frame, err = readFrame(l.replies, l.frame); err != nil {
		return err
	}
	l.answered++
	if id := int32(binary.BigEndian.Uint32(l.frame)); id != l.answered {
		return fmt.Errorf("got the reply to request %d, want %d", id, l.answered)
	}
	body := l.frame[replyHeaderBytes:]
	if reply.IsFlexible() {
		body = body[1:] // the header has no tags
	}
	return reply.ReadFrom(body)
}
