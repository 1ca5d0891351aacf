package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"highwater/internal/record"
)

// bareVariable makes this program the bare loop, and names its log file.
const bareVariable = "HIGHWATER_BENCH_BARE_LOG"

// bareLog is the one partition, whose batches are all alike.
type bareLog struct {
	mu   sync.Mutex
	file *os.File
	size int64
	// These are of each batch.
	batchBytes, batchRecords int64
}

// bareLoop is the least that a server can do for the load: read, checksum,
// write and reply, or sendfile. It serves one connection and trusts it.
type bareLoop struct {
	conn net.Conn
	log  *bareLog

	produced kmsg.ProduceResponse
	fetched  kmsg.FetchResponse
	reply    []byte // not yet written
}

// runBareLoop serves until the process is killed.
func runBareLoop(path string) error {
	const inheritedListener = 3
	listener, err := net.FileListener(os.NewFile(inheritedListener, "listener"))
	if err != nil {
		return err
	}
	var log bareLog
	if log.file, err = os.Create(path); err != nil {
		return err
	}
	var loops errgroup.Group
	for {
		conn, err := listener.Accept()
		if err != nil {
			return errors.Join(err, loops.Wait())
		}
		b := bareLoop{
			conn: conn, log: &log,
			produced: kmsg.ProduceResponse{Version: produceVersion, Topics: []kmsg.ProduceResponseTopic{
				{Topic: topic, Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)},
			}},
			fetched: kmsg.FetchResponse{Version: fetchVersion, Topics: []kmsg.FetchResponseTopic{
				{Topic: topic, Partitions: make([]kmsg.FetchResponseTopicPartition, 1)},
			}},
		}
		loops.Go(func() error {
			defer conn.Close()
			err := b.serve()
			if err != nil {
				fmt.Fprintln(os.Stderr, err) // the load sees only that the connection has ended
			}
			return err
		})
	}
}

// serve takes as many requests as have arrived in one read, uses them in place,
// and answers them in one write. A larger request is read into a buffer of its own.
func (b *bareLoop) serve() error {
	requests := bufio.NewReaderSize(b.conn, 2*producesInFlight*batchBytes)
	var request, large []byte
	for {
		size, err := requests.Peek(sizeBytes)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		frameBytes := sizeBytes + int(binary.BigEndian.Uint32(size))
		if frameBytes > requests.Size() {
			if large, err = readFrame(requests, large); err != nil {
				return err
			}
			request = large
		} else {
			frame, err := requests.Peek(frameBytes)
			if err != nil {
				return err
			}
			request = frame[sizeBytes:]
			_, _ = requests.Discard(frameBytes) // cannot fail for peeked bytes, which stay until the next read
		}
		if kmsg.Key(binary.BigEndian.Uint16(request)) == kmsg.Produce {
			err = b.produce(request)
		} else {
			err = b.fetch(request)
		}
		if err == nil && requests.Buffered() < frameBytes {
			err = b.flush()
		}
		if err != nil {
			return err
		}
	}
}

func (b *bareLoop) produce(request []byte) error {
	const batchAt = 36 + len(topic) // with null client and transactional ids
	batch := request[batchAt:]
	if crc32.Checksum(batch[summedAt:], castagnoli) != binary.BigEndian.Uint32(batch[crcAt:]) {
		return errors.New("wrong checksum")
	}
	offset, err := b.log.append(batch)
	b.produced.Topics[0].Partitions[0].BaseOffset = offset
	b.encodeReply(request, &b.produced, 0)
	return err
}

func (l *bareLog) append(batch record.Batch) (offset int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batchBytes, l.batchRecords = int64(len(batch)), int64(batch.Count())
	offset = l.size / l.batchBytes * l.batchRecords
	binary.BigEndian.PutUint64(batch, uint64(offset))
	_, err = l.file.WriteAt(batch, l.size)
	l.size += l.batchBytes
	return offset, err
}

func (b *bareLoop) fetch(request []byte) error {
	const headerBytes = 10 // with a null client id
	asked := kmsg.FetchRequest{Version: fetchVersion}
	if err := asked.ReadFrom(request[headerBytes:]); err != nil {
		return err
	}
	b.log.mu.Lock() // for the file's position too
	defer b.log.mu.Unlock()
	position := asked.Topics[0].Partitions[0].FetchOffset / b.log.batchRecords * b.log.batchBytes
	length := min(fetchBytes, b.log.size-position)

	b.encodeReply(request, &b.fetched, length)
	binary.BigEndian.PutUint32(b.reply[len(b.reply)-sizeBytes:], uint32(length)) // that of the records
	if err := b.flush(); err != nil {
		return err
	}
	if _, err := b.log.file.Seek(position, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(b.conn, b.log.file, length) // from a file to a socket, this is sendfile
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
