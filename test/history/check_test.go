package history

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

func TestLossIsExcusedOnlyAsTheSettingsSay(t *testing.T) {
	loseUnder := func(faults func(*tale)) func(*tale) {
		return func(h *tale) { h.write(idempotent, "a", "b"); faults(h); h.end("a") }
	}
	lost := []Kind{Lost}
	check(t, map[string]example{
		"nothing is lost":        {replicated, func(h *tale) { h.write(idempotent, "a", "b"); h.read("a", "b"); h.end("a", "b") }, nil},
		"kills":                  {replicated, loseUnder(func(h *tale) { h.suffer(Kill, 1, 2, 3); h.suffer(DiskError, 1, 2, 3) }), lost},
		"one node loses data":    {replicated, loseUnder(func(h *tale) { h.suffer(PowerCut, 1); h.suffer(Wipe, 1) }), lost},
		"one is no replica":      {replicated, loseUnder(func(h *tale) { h.suffer(PowerCut, 1, 7) }), lost},
		"min ISR lose data":      {replicated, loseUnder(func(h *tale) { h.suffer(PowerCut, 1); h.suffer(Wipe, 2) }), nil},
		"whole in between":       {replicated, loseUnder(func(h *tale) { h.suffer(Wipe, 1); h.Whole(); h.suffer(Wipe, 2) }), lost},
		"flushed, all power cut": {flushed, loseUnder(func(h *tale) { h.suffer(PowerCut, 1, 2, 3) }), lost},
		"flushed, min ISR wiped": {flushed, loseUnder(func(h *tale) { h.suffer(Wipe, 1, 2) }), nil},
		"faults before the write": {replicated, func(h *tale) {
			h.suffer(Wipe, 1, 2)
			time.Sleep(2 * recordingDelay)
			loseUnder(func(*tale) {})(h)
		}, lost},
		"perhaps written":      {replicated, func(h *tale) { h.send(idempotent, "a", "b"); h.end("b") }, nil},
		"acks=1, new leader":   {replicated, func(h *tale) { h.write(hasty, "a"); h.send(plain, "b"); h.end("b") }, nil},
		"acks=1, a hole":       {replicated, func(h *tale) { h.write(hasty, "a", "b"); h.end("", "b") }, lost},
		"acks=1, but was read": {replicated, func(h *tale) { h.write(hasty, "a"); h.read("a"); h.send(plain, "b"); h.end("b") }, lost},
		"acks=1, same leader": {replicated, func(h *tale) {
			h.write(hasty, "a")
			h.send(plain, "b")
			h.ReadBack(p0, false, []Record{{ID: "b", Value: "b"}})
		}, lost},
		"acks=1, under an earlier leader's tail": {replicated, func(h *tale) {
			h.send(plain, "b")
			h.write(hasty, "a")
			h.send(plain, "c")
			h.ReadBack(p0, false, []Record{{ID: "b", Value: "b"}, {ID: "c", Value: "c", Offset: 1, LeaderEpoch: 2}})
		}, nil},
		"never read back": {replicated, func(h *tale) { h.write(idempotent, "a") }, []Kind{Unchecked}},
	})
}

func TestReadsMustBeWhatWasWritten(t *testing.T) {
	check(t, map[string]example{
		"idempotent twice":  {replicated, func(h *tale) { h.write(idempotent, "", "a"); h.end("a", "a") }, []Kind{Duplicated}},
		"plain twice":       {replicated, func(h *tale) { h.write(plain, "", "a", "b"); h.end("a", "a", "b", "a") }, nil},
		"idempotent turned": {replicated, func(h *tale) { h.send(idempotent, "a", "b"); h.end("b", "a") }, []Kind{Reordered}},
		"plain turned":      {replicated, func(h *tale) { h.write(plain, "", "a"); h.write(plain, "b"); h.end("b", "a") }, []Kind{Reordered}},
		"invented":          {replicated, func(h *tale) { h.write(plain, "a"); h.end("a", "b") }, []Kind{Invented}},
		"changed":           {replicated, func(h *tale) { h.write(plain, "a"); h.end("a:other") }, []Kind{Changed}},
		"skipped":           {replicated, func(h *tale) { h.write(plain, "a", "b"); h.read("", "b"); h.end("a", "b") }, []Kind{Skipped}},
		"a reader goes back": {replicated, func(h *tale) {
			h.write(plain, "a")
			reader := &Reader{}
			h.Read(reader, p0, named("a", 0))
			h.Read(reader, p0, named("a", 0))
			h.end("a")
		}, []Kind{Reordered}},
	})
}

func TestALossExcusesNothingThatWasSeenBeforeIt(t *testing.T) {
	wipe := func(h *tale) {
		time.Sleep(2 * recordingDelay)
		h.suffer(Wipe, 1, 2)
	}
	examples := map[string]example{}
	for kind, see := range map[Kind]func(*tale){
		Duplicated: func(h *tale) { h.write(idempotent, "a"); h.read("a", "a") },
		Skipped:    func(h *tale) { h.write(plain, "a", "b"); h.read("a", "b"); h.read("", "b") },
		Reordered:  func(h *tale) { h.write(idempotent, "", "b"); h.write(idempotent, "a") },
		AbortedRead: func(h *tale) {
			h.Send(idempotent, h.Begin("x"), p0, named("a", 0))
			h.Read(&Reader{Committed: true}, p0, named("a", 0))
		},
	} {
		end := func(h *tale) {
			if h.writes["b"] == nil {
				h.end("a")
			} else {
				h.end("a", "b")
			}
		}
		examples[string(kind)+" before"] = example{replicated, func(h *tale) { see(h); wipe(h); end(h) }, []Kind{kind}}
		examples[string(kind)+" after"] = example{replicated, func(h *tale) { wipe(h); see(h); end(h) }, nil}
	}
	check(t, examples)
}

func TestCompactionKeepsEachKeysLastWord(t *testing.T) {
	leaving := func(names ...string) func(*tale) {
		return func(h *tale) { h.write(idempotent, "a:k", "b:k", "c:gone", "d:gone-"); h.end(names...) }
	}
	check(t, map[string]example{
		"all compacted":   {compacted, leaving("", "b:k"), nil},
		"tombstone stays": {compacted, leaving("a:k", "b:k", "", "d:gone-"), nil},
		"key lost":        {compacted, leaving("", "", "", "d:gone-"), []Kind{Lost}},
		"old value":       {compacted, leaving("a:k"), []Kind{Revived}},
		"deleted value":   {compacted, leaving("", "b:k", "c:gone"), []Kind{Revived}},
		"displaced by an aborted value": {compacted, func(h *tale) {
			h.write(idempotent, "a:k")
			h.Send(plain, h.Begin("x"), p0, named("b:k", 0)).Acknowledge(1)
			h.end("", "b:k")
		}, []Kind{Lost}},
	})
}

func TestTransactionsShowWhollyOrNotAtAll(t *testing.T) {
	// showing writes a to p0 and b to p1, and has read_committed show so many of them.
	showing := func(shown int, end func(*tale, *Transaction)) func(*tale) {
		return func(h *tale) {
			txn := h.Begin("x")
			h.Send(idempotent, txn, p0, named("a", 0)).Acknowledge(0)
			h.Send(idempotent, txn, p1, named("b", 0)).Acknowledge(0)
			end(h, txn)
			h.ReadBack(p0, false, logOf("a"))
			h.ReadBack(p1, false, logOf("b"))
			h.ReadBack(p0, true, logOf("a")[:min(shown, 1)])
			h.ReadBack(p1, true, logOf("b")[:shown/2])
		}
	}
	abort := func(*tale, *Transaction) {}
	doubt := func(_ *tale, txn *Transaction) { txn.AskCommit() }
	commit := func(_ *tale, txn *Transaction) { txn.AskCommit(); txn.Committed() }
	check(t, map[string]example{
		"committed":         {replicated, showing(2, commit), nil},
		"committed, hidden": {replicated, showing(0, commit), []Kind{PartialTransaction, PartialTransaction}},
		"aborted":           {replicated, showing(0, abort), nil},
		"aborted, shown":    {replicated, showing(1, abort), []Kind{AbortedRead}},
		"in doubt, hidden":  {replicated, showing(0, doubt), nil},
		"in doubt, shown":   {replicated, showing(2, doubt), nil},
		"in doubt, half":    {replicated, showing(1, doubt), []Kind{PartialTransaction}},
		"unfenced, half":    {replicated, showing(1, func(_ *tale, txn *Transaction) { txn.Unfenced() }), nil},
		"decision wiped":    {flushed, showing(1, func(h *tale, _ *Transaction) { h.suffer(PowerCut, 1, 2) }), nil},
		"read while open": {replicated, showing(2, func(h *tale, txn *Transaction) {
			h.Read(&Reader{Committed: true}, p0, named("a", 0))
			commit(h, txn)
		}), []Kind{AbortedRead}},
	})
}

func TestCommittedOffsetsDoNotRetreat(t *testing.T) {
	// seeing commits 1, goes on, and then observes the offsets.
	seeing := func(lingers bool, next func(*tale), offsets ...int64) func(*tale) {
		return func(h *tale) {
			h.Commit("g", nil, p0, 1).Acknowledge(lingers)
			next(h)
			for _, offset := range offsets {
				h.Observe("g")(p0, offset)
			}
		}
	}
	acknowledged := func(h *tale) { h.Commit("g", nil, p0, 2).Acknowledge(false) }
	unanswered := func(h *tale) { h.Commit("g", nil, p0, 2) }
	aborted := func(h *tale) { h.Commit("g", h.Begin("x"), p0, 2).Acknowledge(false) }
	committed := func(h *tale) {
		txn := h.Begin("x")
		h.Commit("g", txn, p0, 2).Acknowledge(false)
		txn.AskCommit()
		txn.Committed()
	}
	retreated := []Kind{OffsetRetreated}
	check(t, map[string]example{
		"the latest":         {replicated, seeing(false, acknowledged, 2), nil},
		"an older one":       {replicated, seeing(false, acknowledged, 1), retreated},
		"none":               {replicated, seeing(false, unanswered, NoOffset), retreated},
		"a late retry":       {replicated, seeing(true, acknowledged, 2, 1), nil},
		"a late commit":      {replicated, seeing(false, unanswered, 1, 2), nil},
		"seen, then gone":    {replicated, seeing(false, unanswered, 2, 1), retreated},
		"never committed":    {replicated, seeing(false, acknowledged, 3), []Kind{Invented}},
		"aborted":            {replicated, seeing(false, aborted, 1), nil},
		"aborted, shown":     {replicated, seeing(false, aborted, 2), []Kind{AbortedRead}},
		"committed, hidden":  {replicated, seeing(false, committed, 1), retreated},
		"the log was erased": {replicated, seeing(false, func(h *tale) { h.suffer(Wipe, 1, 2) }, NoOffset), nil},
	})
}

// store gives a broker a log of p0.
func (h *tale) store(broker int32, names ...string) {
	replica := Replica{Broker: broker, Partition: p0}
	for _, r := range logOf(names...) {
		stored := record.Record{Offset: kafka.Offset(r.Offset), Key: []byte(r.Key), Value: []byte(r.Value)}
		stored.Headers = recordtest.Header(IDHeader, []byte(r.ID))
		builder := record.Builder{BaseOffset: stored.Offset, LeaderEpoch: 1}
		builder.Add(stored)
		replica.Log = append(replica.Log, builder.Build()...)
	}
	h.replicas = append(h.replicas, replica)
}

func TestReplicasMustAgree(t *testing.T) {
	beside := func(names ...string) func(*tale) {
		return func(h *tale) {
			h.write(idempotent, "a:k", "b:k-", "c:l")
			h.end("a:k", "b:k-", "c:l")
			h.store(1, "a:k", "b:k-", "c:l")
			h.store(2, names...)
		}
	}
	check(t, map[string]example{
		"the same":          {replicated, beside("a:k", "b:k-", "c:l"), nil},
		"another record":    {replicated, beside("a:k", "x:k", "c:l"), []Kind{Diverged, Lost}},
		"a hole":            {replicated, beside("", "b:k-", "c:l"), []Kind{Diverged, Lost}},
		"short":             {replicated, beside("a:k", "b:k-"), []Kind{Lost}},
		"compacted further": {compacted, beside("", "", "c:l"), nil},
		"tombstone missed":  {compacted, beside("a:k", "", "c:l"), []Kind{Revived}},
		"damaged": {replicated, func(h *tale) {
			beside("a:k", "b:k-", "c:l")(h)
			h.replicas[1].Log[record.HeaderSize]++
		}, []Kind{Diverged}},
	})
}

func TestAViolationTellsItsStory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		violations := tell(replicated, func(h *tale) {
			h.write(plain, "far", "a", "b", "c")
			time.Sleep(time.Second)
			h.Fault(PowerCut, []int32{2}, "cut the power of")
			h.end("far", "a", "b")
		})
		want := strings.Join([]string{
			"lost in t-0: c was acknowledged at offset 3, and the log lacks it (min ISR 2, flushed false, compacted false)",
			"     0.000s  b is sent, and acknowledged at 0.000s with offset 2",
			"     0.000s  c is sent, and acknowledged at 0.000s with offset 3",
			"     1.000s  * cut the power of [2]",
			"     1.000s  the last reader reads b at offset 2, of epoch 1",
			"",
		}, "\n")
		if len(violations) != 1 || violations[0].String() != want {
			t.Errorf("got %v, want\n%s", violations, want)
		}
	})
}
