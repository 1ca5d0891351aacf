//go:build linux && abuse

package abuse

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/proc"
	"highwater/test/secure"
)

// announceAndStall has most send nothing more, a fifth send a megabyte, and one
// nearly all. Those are still sending, if they are let, when the next abuse begins.
func (b *broker) announceAndStall() {
	start := binary.BigEndian.AppendUint32(nil, 90<<20)
	start = append(kbin.AppendInt16(kbin.AppendInt16(start, kmsg.Produce.Int16()), 3), make([]byte, 60<<20)...)
	_, err := b.dial().Write(start)
	must(b.t, err)
	for i := range 499 {
		b.sendBehind(b.dial(), start[:[]int{8, 8, 8, 4096, 1 << 20}[i%5]])
	}
}

func (b *broker) sendBombs() {
	request := produce(churned, 0, bomb())
	b.together(8, func(int) error {
		reply, err := ask[*kmsg.ProduceResponse](b.dial(), request)
		if err == nil && reply.Topics[0].Partitions[0].ErrorCode != kerr.MessageTooLarge.Code {
			err = fmt.Errorf("a bomb was answered with %+v", reply.Topics)
		}
		return err
	})
}

// bomb returns a batch of one record of 900 MiB. A gzip stream may have many members.
func bomb() []byte {
	const size = 900 << 20
	zip := func(data []byte) []byte {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write(data) // A buffer does not fail.
		_ = w.Close()
		return zipped.Bytes()
	}
	head := kbin.AppendVarint([]byte{0, 0, 0, 1}, size) // Attributes, two deltas, a null key.
	head = append(kbin.AppendVarint(nil, int32(len(head)+size+1)), head...)
	batch := kmsg.RecordBatch{
		Magic: 2, Attributes: 1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: 1,
		Records: slices.Concat(zip(head), bytes.Repeat(zip(make([]byte, 10<<20)), 90), zip([]byte{0})),
	}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

// askForManyNames goes on to as many as fit in a frame, and then as are served.
func (b *broker) askForManyNames() {
	for _, c := range []struct {
		names, clients int
		limit          string
	}{
		{20_000_000, 4, "highwater.non.produce.request.max.bytes"},
		{2_000_000, 20, "highwater.decoded.request.max.bytes"},
	} {
		request := frame(&kmsg.MetadataRequest{Version: 1})
		request = append(kbin.AppendInt32(request[:len(request)-4], int32(c.names)), make([]byte, 2*c.names)...)
		binary.BigEndian.PutUint32(request, uint32(len(request)-4))
		b.together(c.clients, func(int) error {
			socket := b.dial()
			_, _ = socket.Write(request) // It may be closed on us halfway.
			if _, err := socket.Read(make([]byte, 1)); err == nil {
				return fmt.Errorf("%d names were answered", c.names)
			}
			return nil
		})
		if refusals, err := b.Metric(`highwater_connection_limit_refusals_total{limit="` + c.limit + `"}`); refusals == 0 {
			b.t.Errorf("%d names were not refused at %s: %v", c.names, c.limit, err)
		}
	}

	request := &kmsg.MetadataRequest{Version: 4}
	for i := range 100_000 {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(fmt.Sprint("t", i))})
	}
	b.together(10, func(int) error {
		_, err := ask[*kmsg.MetadataResponse](b.dial(), request)
		return err
	})
}

func (b *broker) fetchAndNeverRead() {
	var requests [][]byte
	for topic, partitions := range map[string]int32{deep: 1, wide: widePartitions} {
		asked := kmsg.FetchRequestTopic{Topic: topic}
		for partition := range partitions {
			asked.Partitions = append(asked.Partitions, kmsg.FetchRequestTopicPartition{Partition: partition, PartitionMaxBytes: 50 << 20})
		}
		request := &kmsg.FetchRequest{Version: 4, ReplicaID: -1, MaxBytes: 50 << 20, Topics: []kmsg.FetchRequestTopic{asked}}
		requests = append(requests, bytes.Repeat(frame(request), 50))
	}
	for i := range 300 {
		socket := b.dial()
		b.sendBehind(socket, requests[i%2])
		_, err := socket.Read(make([]byte, 1)) // So the reply has begun.
		must(b.t, err)
	}
}

// churnProducers has each id write to every partition of wide, which asks the
// broker to remember more than its limit.
func (b *broker) churnProducers() {
	b.flood(60_000, func(i int) kmsg.Request {
		batch := recordtest.Idempotent(int64(1_000_000+i), 0, 0, "x")
		request := produce(wide, 0, batch)
		for partition := int32(1); partition < widePartitions; partition++ {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: partition, Records: batch})
		}
		return request
	})
}

// churnGroups ends with names so long that they would fill the memory for groups.
func (b *broker) churnGroups() {
	b.flood(80_000, func(i int) kmsg.Request {
		group := fmt.Sprint("churn-", i)
		if i >= 20_000 {
			group += strings.Repeat("g", 2000)
		}
		if i%3 == 0 {
			return &kmsg.JoinGroupRequest{
				Version: 4, Group: group, SessionTimeoutMillis: 1_800_000, RebalanceTimeoutMillis: 1_800_000,
				ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}},
			}
		}
		return &kmsg.OffsetCommitRequest{Version: 3, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: churned, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}},
		}}
	})
}

// flood sends requests on a few connections at a time, and reads every reply. It
// reconnects after each burst.
func (b *broker) flood(count int, request func(int) kmsg.Request) {
	const connections, burst = 4, 50
	b.together(connections, func(first int) error {
		for i := first * burst; i < count; i += connections * burst {
			socket := b.dial()
			var frames []byte
			for j := range burst {
				frames = append(frames, frame(request(i+j))...)
			}
			_, err := socket.Write(frames)
			for j := 0; j < burst && err == nil; j++ {
				_, err = receive(socket)
			}
			_ = socket.Close()
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *broker) together(count int, do func(int) error) {
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() {
			if err := do(i); err != nil {
				b.t.Error(err)
			}
		})
	}
	all.Wait()
}

// dial keeps the socket's buffer small, so that the test asks little of the machine.
func (b *broker) dial() net.Conn {
	raw, err := net.Dial("tcp", b.ClientAddress)
	must(b.t, err)
	b.t.Cleanup(func() { _ = raw.Close() })
	must(b.t, raw.(*net.TCPConn).SetReadBuffer(64<<10))
	host, _, _ := net.SplitHostPort(b.ClientAddress)
	socket, err := b.plan.Login(secure.Admin).Open(b.t.Context(), raw, host)
	must(b.t, err)
	must(b.t, socket.SetDeadline(time.Now().Add(proc.Patience)))
	return socket
}

// sendBehind writes for as long as the broker reads, or until the test ends.
func (b *broker) sendBehind(socket net.Conn, data []byte) {
	var writer sync.WaitGroup
	writer.Go(func() { _, _ = socket.Write(data) })
	b.t.Cleanup(func() {
		_ = socket.SetDeadline(time.Now())
		writer.Wait()
	})
}

func produce(topic string, partition int32, batch []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 7, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batch}}},
	}}
}

func frame(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)
}

// receive returns a reply's body. No version used here has tags in its header.
func receive(socket net.Conn) ([]byte, error) {
	var header [8]byte
	if _, err := io.ReadFull(socket, header[:]); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(header[:])-4)
	_, err := io.ReadFull(socket, body)
	return body, err
}

func ask[R kmsg.Response](socket net.Conn, request kmsg.Request) (R, error) {
	reply := request.ResponseKind().(R)
	if _, err := socket.Write(frame(request)); err != nil {
		return reply, err
	}
	body, err := receive(socket)
	if err != nil {
		return reply, err
	}
	return reply, reply.ReadFrom(body)
}
