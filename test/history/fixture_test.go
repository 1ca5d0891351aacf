package history

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

var (
	idempotent = Producer{Name: "idempotent", Idempotent: true}
	plain      = Producer{Name: "plain"}
	hasty      = Producer{Name: "hasty", LeaderAck: true}

	brokers = []int32{1, 2, 3}
	p0, p1  = Partition{"t", 0}, Partition{"t", 1}

	replicated = Topic{MinISR: 2, Brokers: brokers}
	flushed    = Topic{MinISR: 2, Flushed: true, Brokers: brokers}
	compacted  = Topic{MinISR: 2, Compacted: true, Brokers: brokers}
)

// tale builds a history. It names a record "id", or "id:key", or "id:key-" for a tombstone.
type tale struct {
	*History
	replicas []Replica
}

// example is a history, and all the kinds of violation in it.
type example struct {
	topic Topic
	tell  func(*tale)
	want  []Kind
}

func check(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				violations := tell(e.topic, e.tell)
				var got []Kind
				for _, v := range violations {
					got = append(got, v.Kind)
				}
				if !slices.Equal(got, e.want) {
					t.Errorf("got %v, want %v:\n%v", got, e.want, violations)
				}
			})
		})
	}
}

func tell(topic Topic, story func(*tale)) []Violation {
	h := &tale{History: New()}
	h.Describe("t", topic)
	h.Describe(OffsetsTopic, compacted)
	h.Describe(TransactionsTopic, compacted)
	story(h)
	return h.Check(h.replicas)
}

func named(name string, offset int64) Record {
	name, deletes := strings.CutSuffix(name, "-")
	id, key, _ := strings.Cut(name, ":")
	r := Record{ID: id, Key: key, Value: id, Offset: offset, LeaderEpoch: 1}
	if deletes {
		r.Value = ""
	}
	return r
}

// logOf gives each name the next offset, and leaves a gap for "".
func logOf(names ...string) (records []Record) {
	for offset, name := range names {
		if name != "" {
			records = append(records, named(name, int64(offset)))
		}
	}
	return records
}

// send sends records to p0 that are never acknowledged.
func (h *tale) send(by Producer, names ...string) {
	for _, name := range names {
		h.Send(by, nil, p0, named(name, 0))
	}
}

// write has records acknowledged in p0, from offset 0.
func (h *tale) write(by Producer, names ...string) {
	for _, r := range logOf(names...) {
		h.Send(by, nil, p0, r).Acknowledge(r.Offset)
	}
}

func (h *tale) read(names ...string) {
	reader := &Reader{Name: "a reader"}
	for _, r := range logOf(names...) {
		h.Read(reader, p0, r)
	}
}

func (h *tale) end(names ...string) { h.ReadBack(p0, false, logOf(names...)) }

func (h *tale) suffer(kind FaultKind, nodes ...int32) { h.Fault(kind, nodes, "a fault") }
