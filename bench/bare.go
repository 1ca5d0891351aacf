package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net"
	"os"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// bareVariable makes this program the bare loop, and names its log file.
const bareVariable = "HIGHWATER_BENCH_BARE_LOG"

// bareLoop is the least that a server can do for the load: read, checksum,
// write and reply, or sendfile. It serves one connection and trusts it.
type bareLoop struct {
	conn net.Conn
	log  *os.File
	size int64

	produced kmsg.ProduceResponse
	fetched  kmsg.FetchResponse
	reply    []byte // not yet written
}

func runBareLoop(path string) error {
	const inheritedListener = 3
	listener, err := net.FileListener(os.NewFile(inheritedListener, "listener"))
	if err != nil {
		return err
	}
	b := bareLoop{
		produced: kmsg.ProduceResponse{Version: produceVersion, Topics: []kmsg.ProduceResponseTopic{
			{Topic: topic, Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)},
		}},
		fetched: kmsg.FetchResponse{Version: fetchVersion, Topics: []kmsg.FetchResponseTopic{
			{Topic: topic, Partitions: make([]kmsg.FetchResponseTopicPartition, 1)},
		}},
	}
	if b.log, err = os.Create(path); err != nil {
		return err
	}
	if b.conn, err = listener.Accept(); err != nil {
		return err
	}
	return b.serve()
}

// serve takes as many requests as have arrived in one read, uses them in place,
// and answers them in one write.
func (b *bareLoop) serve() error {
	requests := bufio.NewReaderSize(b.conn, 2*producesInFlight*batchBytes)
	for {
		size, err := requests.Peek(sizeBytes)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		frame, err := requests.Peek(sizeBytes + int(binary.BigEndian.Uint32(size)))
		if err != nil {
			return err
		}
		if request := frame[sizeBytes:]; kmsg.Key(binary.BigEndian.Uint16(request)) == kmsg.Produce {
			err = b.produce(request)
		} else {
			err = b.fetch(request)
		}
		if err != nil {
			return err
		}
		_, _ = requests.Discard(len(frame)) // cannot fail for bytes that were peeked
		if requests.Buffered() < batchBytes {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
}

func (b *bareLoop) produce(request []byte) error {
	batch := request[len(request)-batchBytes:]
	if crc32.Checksum(batch[summedAt:], castagnoli) != binary.BigEndian.Uint32(batch[crcAt:]) {
		return errors.New("wrong checksum")
	}
	offset := b.size / batchBytes * recordsPerBatch
	binary.BigEndian.PutUint64(batch, uint64(offset))
	if _, err := b.log.WriteAt(batch, b.size); err != nil {
		return err
	}
	b.size += batchBytes

	b.produced.Topics[0].Partitions[0].BaseOffset = offset
	b.encodeReply(request, &b.produced, 0)
	return nil
}

func (b *bareLoop) fetch(request []byte) error {
	const headerBytes = 10 // with a null client id
	asked := kmsg.FetchRequest{Version: fetchVersion}
	if err := asked.ReadFrom(request[headerBytes:]); err != nil {
		return err
	}
	position := asked.Topics[0].Partitions[0].FetchOffset / recordsPerBatch * batchBytes
	length := min(fetchBytes, b.size-position)

	b.encodeReply(request, &b.fetched, length)
	binary.BigEndian.PutUint32(b.reply[len(b.reply)-sizeBytes:], uint32(length)) // that of the records
	if err := b.flush(); err != nil {
		return err
	}
	if _, err := b.log.Seek(position, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(b.conn, b.log, length) // from a file to a socket, this is sendfile
	return err
}

// encodeReply frames a reply whose last bytes will follow apart.
func (b *bareLoop) encodeReply(request []byte, reply kmsg.Response, following int64) {
	start := len(b.reply)
	b.reply = binary.BigEndian.AppendUint32(b.reply, 0)
	b.reply = append(b.reply, request[requestCorrelationAt:][:replyHeaderBytes]...)
	b.reply = reply.AppendTo(b.reply)
	binary.BigEndian.PutUint32(b.reply[start:], uint32(int64(len(b.reply)-start-sizeBytes)+following))
}

func (b *bareLoop) flush() error {
	if len(b.reply) == 0 {
		return nil
	}
	_, err := b.conn.Write(b.reply)
	b.reply = b.reply[:0]
	return err
}
