//go:build conformance

package conformance

import (
	"math/rand/v2"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// These run alone for the reason that TestTransactionalProduce gives.
func TestRandomTransactions(t *testing.T) {
	api(t, kmsg.DescribeTransactions).alone().sequences(150, func(s *side, random *rand.Rand) []step {
		orders, tool := s.createTopic("orders", 2), s.outsider("g")
		between := func(oldest, newest int16) int16 { return oldest + int16(random.IntN(int(newest-oldest)+1)) }
		producers := []*transactor{s.transactor("first"), s.transactor("second"), s.transactor("either")}
		var fenced []*transactor

		// someone returns a producer, and sets versions of the protocol that it speaks.
		someone := func() *transactor {
			p := pick(random, producers...)
			if len(fenced) > 0 && random.IntN(8) == 0 {
				p = pick(random, fenced...)
			}
			produce, offsets, end := between(3, 11), between(0, 4), between(0, 4)
			if p.id == s.name("second") || p.id == s.name("either") && random.IntN(2) == 0 {
				produce, offsets, end = between(12, 13), between(5, 6), 5
			}
			s.use(kmsg.Produce, produce)
			s.use(kmsg.TxnOffsetCommit, offsets)
			s.use(kmsg.EndTxn, end)
			s.use(kmsg.AddPartitionsToTxn, between(0, 3))
			return p
		}
		return append(offsetSteps(s, random, []topic{orders}, func() membership { return tool }),
			step{10, func() { someone().write(orders, random.Int32N(2), []string{"a", "b"}[:1+random.IntN(2)]...) }},
			step{2, func() { someone().produce(orders, random.Int32N(2), "unannounced") }},
			step{1, func() { ask(s, produceRequest(orders, random.Int32N(2), batch("plain"))) }},
			step{4, func() {
				p := someone()
				if s.versionOf(kmsg.TxnOffsetCommit.Int16()) < 5 && random.IntN(4) > 0 {
					ask(s, p.addGroupRequest(tool.group))
				}
				ask(s, p.offsetsRequest(tool, at(orders, random.Int32N(2), random.Int64N(100))))
			}},
			step{7, func() { someone().end(pick(random, commit, abort)) }},
			step{1, func() { pick(random, producers...).init().describe() }},
			step{1, func() {
				p := pick(random, producers...)
				fenced = append(fenced, p.in(p.epoch))
				*p = *p.numbered(-1).in(-1).init()
			}},
			step{5, func() {
				s.use(kmsg.Fetch, s.anyVersion(random, kmsg.Fetch, 4))
				s.readCommitted(orders, random.Int32N(2), random.Int64N(12))
			}},
			step{1, func() { s.describeProducersOf(orders, random.Int32N(2)) }},
			step{1, func() { ask(s, &kmsg.ListTransactionsRequest{DurationFilterMillis: -1}) }},
		)
	})
}
