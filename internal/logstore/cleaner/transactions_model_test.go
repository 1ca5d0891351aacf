package cleaner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
	"highwater/test/property"
)

// entry is a record or a marker, as it was written.
type entry struct {
	stored
	marker, commit bool
	after          transactor // its producer once it was written; ID 0 for a plain one
}

// history is a log that is never compacted. An entry's place is its offset.
type history []entry

// end returns the marker that ends the transaction of a record.
func (h history) end(e entry) (marker entry, ended bool) {
	for _, later := range h[e.offset:] {
		if later.marker && later.after.ID == e.after.ID {
			return later, true
		}
	}
	return entry{}, false
}

// firstOpen returns where the oldest open transaction begins, or else the end.
func (h history) firstOpen() kafka.Offset {
	for _, e := range h {
		if _, ended := h.end(e); e.after.ID != 0 && !ended {
			return e.offset
		}
	}
	return kafka.Offset(len(h))
}

func (h history) committed(below kafka.Offset) (records []stored) {
	for _, e := range h[:below] {
		if marker, _ := h.end(e); !e.marker && (e.after.ID == 0 || marker.commit) {
			records = append(records, e.stored)
		}
	}
	return records
}

// producer returns a producer that carries on from its last entry.
func (h history) producer(id int64) *transactor {
	for _, e := range slices.Backward(h) {
		if e.after.ID == id {
			return &e.after
		}
	}
	return &transactor{Producer: record.Producer{ID: id}, bumps: id%2 == 0}
}

// pair is a leader and a follower, and all that was written to them.
type pair struct {
	t        *rapid.T
	random   *rand.Rand
	replicas [2]*replica // the leader first
	history  history
}

func (p *pair) write() {
	leader, producer := p.replicas[0], p.history.producer(p.random.Int64N(5))
	if producer.ID != 0 && p.random.IntN(2) == 0 {
		p.mark(producer)
		return
	}
	texts := make([]string, 1+p.random.IntN(3))
	for i := range texts {
		if texts[i] = string(rune('a' + p.random.IntN(6))); p.random.IntN(4) > 0 {
			texts[i] += fmt.Sprint("=", len(p.history)+i)
		}
	}
	if producer.ID == 0 {
		leader.offer(record.Builder{}, texts...)
	} else {
		producer.send(leader, texts...)
	}
	for _, text := range texts {
		p.history = append(p.history, entry{stored: stored{kafka.Offset(len(p.history)), leader.now.UnixMilli(), text}, after: *producer})
	}
}

func (p *pair) mark(producer *transactor) {
	offset, commit := kafka.Offset(len(p.history)), p.random.IntN(2) == 0
	if producer.mark(p.replicas[0], commit); p.replicas[0].end() > offset { // A repeat need not be written.
		p.history = append(p.history, entry{stored{offset: offset}, true, commit, *producer})
	}
}

func (p *pair) endTransactions() {
	for open := p.history.firstOpen(); int(open) < len(p.history); open = p.history.firstOpen() {
		p.mark(p.history.producer(p.history[open].after.ID))
	}
}

// publish commits what the leader has, as it may with the follower out of sync.
func (p *pair) publish() {
	must(p.t, p.replicas[0].Sync())
	p.replicas[0].RaiseHighWatermark(p.replicas[0].Bounds().End)
}

// replicate lets the follower copy up to that many batches.
func (p *pair) replicate(batches int) {
	p.publish()
	leader, follower := p.replicas[0], p.replicas[1]
	for ; batches > 0 && follower.end() < leader.end(); batches-- {
		_, err := follower.AppendAsFollower(leader.split(leader.fetch(follower.end(), logstore.ToEnd))[0], leader.epoch)
		must(p.t, err)
	}
	_, err := follower.FollowHighWatermark(leader.end())
	must(p.t, err)
	for _, r := range p.replicas {
		r.SetFullyReplicated(follower.SyncedEnd().Offset)
	}
}

func (p *pair) catchUp() {
	p.replicate(len(p.history))
	must(p.t, p.replicas[1].Sync())
	p.replicate(0)
}

func (p *pair) anyReplica() *replica { return p.replicas[p.random.IntN(2)] }

func (p *pair) resume(r *replica, disk *memfs.FS) {
	_ = r.dirs.Close(1)
	*r = *r.on(disk)
	p.history = p.history[:p.replicas[0].end()]
}

func (p *pair) cutPowerWhileCleaning() {
	r, steps := p.anyReplica(), p.random.IntN(80)
	must(p.t, r.Sync())
	disk := r.disk.PowerCut()
	r.onEachStep(func() {
		if steps--; steps >= 0 {
			disk = r.disk.PowerCutRandom(p.random)
		}
	}, r.clean)
	p.resume(r, disk)
}

// check compares what consumers see with the history. A replica that is still
// copying may lack a record whose successor it has yet to get.
func (p *pair) check(r *replica) {
	bounds := r.Bounds()
	stable, held := bounds.LastStable.Offset, p.history[:r.end()]
	if least := min(held[:bounds.HighWatermark.Offset].firstOpen(), held.firstOpen()); stable < least {
		p.t.Fatalf("the last stable offset is %d, but all below %d is decided", stable, least)
	}
	seen, committed := r.consume(0, 1+p.random.IntN(500)), p.history.committed(stable)
	for _, s := range seen {
		if !slices.Contains(held.committed(stable), s) {
			p.t.Fatalf("a consumer sees %v, which is not committed", s)
		}
	}
	all := p.history.committed(p.history.firstOpen())
	for _, s := range committed {
		displaced := slices.ContainsFunc(all, func(later stored) bool { return later.offset > s.offset && later.key() == s.key() })
		revives := slices.ContainsFunc(seen, func(earlier stored) bool { return earlier.offset < s.offset && earlier.key() == s.key() })
		if !slices.Contains(seen, s) && !displaced && (revives || !s.isTombstone()) {
			p.t.Fatalf("a consumer misses %v, and sees %s", s, list(seen))
		}
	}
	from := kafka.Offset(p.random.Int64N(int64(stable) + 1))
	seen = slices.DeleteFunc(seen, func(s stored) bool { return s.offset < from })
	expect(p.t, fmt.Sprint("the records from ", from), list(r.consume(from, 1<<20)), list(seen))
}

// checkTheEnd shows that exactly the last committed values are left, and the
// markers of their transactions.
func (p *pair) checkTheEnd() {
	p.endTransactions()
	p.catchUp()
	var live []stored
	markers, committed := horizons{}, p.history.committed(kafka.Offset(len(p.history)))
	for i, s := range committed {
		if !s.isTombstone() && !slices.ContainsFunc(committed[i+1:], func(later stored) bool { return later.key() == s.key() }) {
			live = append(live, s)
			if marker, ended := p.history.end(p.history[s.offset]); ended {
				markers[marker.offset] = record.NoHorizon
			}
		}
	}
	for _, r := range p.replicas {
		r.seal()
		for passes := 0; r.Cleaned() < r.end() && passes < len(p.history); passes++ {
			r.clean()
		}
		r.compactAway()
		r.compactAway() // For the markers of tombstones.
		r.want(list(live))
		expect(p.t, "markers", r.markers(), markers)
		r.wantCommitted(list(live))
		r.copied().wantCommitted(list(live))
	}
}

func TestConsumersSeeWhatWasCommittedThroughRestartsCopyingAndCompaction(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		cfg := compacted(func(c *topicconfig.Config) {
			c.SegmentBytes = rapid.Int64Range(100, 1000).Draw(t, "segment bytes")
			c.DeleteRetention = time.Duration(rapid.IntRange(0, 1).Draw(t, "hours of retention")) * time.Hour
		})
		p := &pair{t: t, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		for i := range p.replicas {
			p.replicas[i] = newReplica(t, cfg)
			p.replicas[i].settings.BufferBytes = rapid.Int64Range(60, 300).Draw(t, "buffer bytes")
		}
		write := func(*rapid.T) {
			for range 1 + p.random.IntN(8) {
				p.write()
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":             write,
			"write and publish": func(*rapid.T) { write(t); p.publish() },
			"write and settle":  func(*rapid.T) { write(t); p.endTransactions(); p.publish() },
			"replicate":         func(*rapid.T) { p.replicate(p.random.IntN(10)) },
			"catch up":          func(*rapid.T) { p.catchUp() },
			"clean":             func(*rapid.T) { p.anyReplica().clean() },
			"clean, wait and clean": func(*rapid.T) {
				for _, r := range p.replicas {
					r.clean()
					r.now = r.now.Add(time.Hour)
					r.clean()
				}
			},
			"restart":                  func(*rapid.T) { p.anyReplica().restart() },
			"power cut":                func(*rapid.T) { r := p.anyReplica(); p.resume(r, r.disk.PowerCutRandom(p.random)) },
			"power cut while cleaning": func(*rapid.T) { p.cutPowerWhileCleaning() },
			"lose the follower's log": func(*rapid.T) {
				must(t, p.replicas[1].ResetTo(0))
				p.replicate(0)
			},
			"fail over": func(*rapid.T) {
				p.catchUp()
				write(t) // Which is never replicated.
				old, next := p.replicas[0], p.replicas[1]
				must(t, old.TruncateTo(next.end()))
				old.epoch++
				p.replicas, p.history, next.epoch = [2]*replica{next, old}, p.history[:next.end()], old.epoch
			},
			"": func(*rapid.T) { p.check(p.replicas[0]); p.check(p.replicas[1]) },
		})
		p.checkTheEnd()
	})
}
