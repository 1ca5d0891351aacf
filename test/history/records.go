package history

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// IDHeader is the header that tells a record from all others, a tombstone too.
const IDHeader = "id"

// Record is a record as it was sent, read or stored.
type Record struct {
	ID, Key, Value string // an empty value is a tombstone
	Offset         int64
	LeaderEpoch    int32
	Marker         bool // it ends a transaction, and has no id
}

// RecordOf copies what matters of a client's record.
func RecordOf(r *kgo.Record) Record {
	record := Record{Key: string(r.Key), Value: string(r.Value), Offset: r.Offset, LeaderEpoch: r.LeaderEpoch, Marker: r.Attrs.IsControl()}
	for _, header := range r.Headers {
		if header.Key == IDHeader {
			record.ID = string(header.Value)
		}
	}
	return record
}

func (r Record) isTombstone() bool { return r.Value == "" }

func (r Record) String() string {
	switch {
	case r.Marker && len(r.Key) == 4 && r.Key[3] == 1:
		return "a commit marker"
	case r.Marker:
		return "an abort marker"
	case r.ID == "":
		return fmt.Sprintf("%.40q=%.40q", r.Key, r.Value)
	case r.isTombstone():
		return fmt.Sprintf("%s (deletes %s)", r.ID, r.Key)
	case r.Key != "":
		return fmt.Sprintf("%s (sets %s)", r.ID, r.Key)
	}
	return r.ID
}

// Producer is one life of a producing client. It sends to each partition in order.
type Producer struct {
	Name       string
	LeaderAck  bool // acks=1 rather than acks=all
	Idempotent bool
}

// Write is a record on its way, or acknowledged.
type Write struct {
	history            *History
	producer           Producer
	transaction        *Transaction // or nil
	partition          Partition
	record             Record // its offset is set when it is acknowledged
	sent, acknowledged moment
}

// Reader is a consuming client, or a group of them. It begins at the log's start.
type Reader struct {
	Name      string
	Committed bool // read_committed
	Rewinds   bool // as a group does, to its committed offsets
}

type read struct {
	at     moment
	reader *Reader
	record Record
}

// log is all that is known of one partition.
type log struct {
	partition Partition
	writes    []*Write
	reads     []read
	// What the healed cluster showed under each isolation level, in order.
	final, finalCommitted     []Record
	hasFinal, hasFinalCommits bool
}

func (h *History) log(p Partition) *log {
	if h.logs[p] == nil {
		h.logs[p] = &log{partition: p}
	}
	return h.logs[p]
}

// Send records a write that is about to be sent, in a transaction or with nil.
func (h *History) Send(producer Producer, in *Transaction, to Partition, record Record) *Write {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := &Write{history: h, producer: producer, transaction: in, partition: to, record: record, sent: h.now()}
	h.writes[record.ID] = w
	h.log(to).writes = append(h.log(to).writes, w)
	if in != nil {
		in.writes = append(in.writes, w)
	}
	return w
}

// Acknowledge records that the write has succeeded.
func (w *Write) Acknowledge(offset int64) {
	w.history.mu.Lock()
	defer w.history.mu.Unlock()
	w.record.Offset, w.acknowledged = offset, w.history.now()
}

// Read records that a reader was shown a record.
func (h *History) Read(reader *Reader, from Partition, record Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log(from).reads = append(h.log(from).reads, read{h.now(), reader, record})
}

// ReadBack records the whole of a partition, as the healed cluster shows it
// once nobody writes.
func (h *History) ReadBack(p Partition, committed bool, records []Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.log(p)
	if committed {
		l.finalCommitted, l.hasFinalCommits = records, true
	} else {
		l.final, l.hasFinal = records, true
	}
	reader := &Reader{Name: "the last reader", Committed: committed}
	for _, record := range records {
		l.reads = append(l.reads, read{h.now(), reader, record})
	}
}
