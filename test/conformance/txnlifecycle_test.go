//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestInitTransactions(t *testing.T) {
	cases := api(t, kmsg.InitProducerID)

	cases.story("a successor fences", func(s *side) {
		orders := s.createTopic("orders", 1)
		s.transactor("t")
		old := s.transactor("t")
		old.write(orders, 0, "a")
		s.transactor("t").describe()
		old.produce(orders, 0, "b")
		old.end(commit)
		s.readCommitted(orders, 0, 0)
	})

	cases.story("bad requests", func(s *side) {
		p := s.newTransactor("t")
		for _, timeout := range []int32{-1, 0, 900001, 900000} {
			request := p.initRequest()
			request.TransactionTimeoutMillis = timeout
			ask(s, request)
			p.describe()
		}
		ask(s, p.called("").initRequest())
		ask(s, p.in(0).initRequest())
		ask(s, p.numbered(0).initRequest())
	})

	cases.from(3).story("a producer bumps its own epoch, and repeats that", func(s *side) {
		orders := s.createTopic("orders", 1)
		p := s.transactor("t")
		p.throughStates(orders, func() {
			before := *p
			p.init()
			before.init()
			p.describe()
		})
		s.readCommitted(orders, 0, 0)
	})

	cases.from(3).story("from impostors", func(s *side) {
		p := s.transactor("t").init().init().init()
		for _, impostor := range p.impostors() {
			impostor.init()
		}
		p.write(s.createTopic("orders", 1), 0, "a")
		p.end(commit)
		p.in(p.epoch - 1).init()
		p.describe()
	})

	cases.from(3).story("with a stale epoch while a transaction is open", func(s *side) {
		p := s.transactor("t").init().init()
		p.write(s.createTopic("orders", 1), 0, "a")
		p.in(0).init()
		const row, state = "InitProducerId with a stale epoch while a transaction is open", "DescribeTransactions.TransactionStates[t]"
		s.differs(row, state+".State", "CompleteAbort", "Ongoing")
		s.differs(row, state+".ProducerEpoch", "3", "2")
		s.differs(row, state+".Topics", "null", "{{Topic:orders Partitions:[0]}}")
		p.describe()
	})

	cases.newest().story("while the abort that it causes is under way", func(s *side) {
		s.transactor("t").write(s.createTopic("orders", 1), 0, "a")
		s.differs("A request meets the previous transaction's markers in flight", "refusal", "[51]", "null")
		s.note("refusal", errorCodes(quietly(s, s.newTransactor("t").initRequest())))
	})
}

func TestEndTxn(t *testing.T) {
	// A client's version of EndTxn tells its protocol.
	begin := func(s *side) (*transactor, topic) {
		if s.version < 5 {
			s.firstProtocol()
		}
		return s.transactor("t").init().init(), s.createTopic("orders", 2)
	}
	cases := api(t, kmsg.EndTxn)

	cases.story("readers see what commits", func(s *side) {
		p, orders := begin(s)
		other := s.transactor("other")
		for _, outcome := range []bool{commit, abort} {
			p.write(orders, 0, "a", "b")
			other.write(orders, 0, "c")
			p.write(orders, 1, "d")
			s.readCommitted(orders, 0, 0)
			s.describeProducersOf(orders, 0)
			p.end(outcome)
			s.readCommitted(orders, 0, 0)
			other.end(abort)
			s.readCommitted(orders, 0, 0)
			s.readCommitted(orders, 1, 0)
		}
		s.readCommitted(orders, 0, 5)
		ask(s, fetchRequest(orders, 0, 0))
		s.describeProducersOf(orders, 0)
	})

	cases.newest().story("an abort behind an open transaction", func(s *side) {
		p, orders := begin(s)
		ask(s, produceRequest(orders, 0, batch("plain")))
		s.transactor("open").write(orders, 0, "a")
		p.write(orders, 0, "b")
		p.end(abort)
		s.differs("The aborted transactions in a Fetch reply", "Fetch.*.AbortedTransactions", "{{ProducerID:<producer 1> FirstOffset:2}}", "[]")
		request := fetchRequest(orders, 0, 0)
		request.IsolationLevel = 1
		ask(s, request)
	})

	cases.story("repeated, reversed, and with nothing open", func(s *side) {
		p, orders := begin(s)
		p.end(commit)
		p.end(abort)
		for _, outcome := range []bool{commit, abort} {
			p.write(orders, 0, "a")
			before := *p
			p.end(outcome)
			ask(s, before.endRequest(outcome))
			ask(s, before.endRequest(!outcome))
			p.end(commit)
			p.end(abort)
		}
		s.readCommitted(orders, 0, 0)
	})

	cases.story("from impostors", func(s *side) {
		p, orders := begin(s)
		p.throughStates(orders, func() {
			for _, impostor := range p.impostors() {
				ask(s, impostor.endRequest(commit))
				ask(s, impostor.endRequest(abort))
			}
		})
	})

	cases.story("a late copy meets the next transaction", func(s *side) {
		p, orders := begin(s)
		p.write(orders, 0, "a")
		before := *p
		p.end(abort)
		p.write(orders, 0, "b")
		before.end(abort)
		s.readCommitted(orders, 0, 0)
	})

	cases.from(4).story("after a timeout", func(s *side) {
		p, orders := begin(s)
		request := p.initRequest()
		request.TransactionTimeoutMillis = 1
		p.initWith(request)
		ask(s, p.addRequest(at(orders, 0, 0)))
		await(s, p.describeRequest(), func(r *kmsg.DescribeTransactionsResponse) bool {
			return r.TransactionStates[0].State == "CompleteAbort"
		})
		p.write(orders, 0, "a")
		ask(s, p.endRequest(commit))
		ask(s, p.endRequest(abort))
		p.init().describe()
		s.readCommitted(orders, 0, 0)
	})

	cases.from(4).story("after a topic is deleted", func(s *side) {
		p, orders := begin(s)
		p.write(orders, 0, "a")
		s.removeTopic(orders)
		p.end(commit)
	})
}

// Kafka verifies writes in batches, and words TRANSACTION_ABORTABLE for all of a
// batch by the version of one. So the cases that may meet it run alone.
func TestTransactionalProduce(t *testing.T) {
	cases := api(t, kmsg.Produce).from(oldestProduce)
	begin := func(s *side) (*transactor, topic) {
		if s.version < 12 {
			s.firstProtocol()
		}
		return s.transactor("t").init().init(), s.createTopic("orders", 2)
	}

	cases.alone().story("to a partition that was not added", func(s *side) {
		p, orders := begin(s)
		p.throughStates(orders, func() { p.produce(orders, 1, "a") })
		s.readCommitted(orders, 1, 0)
	})

	cases.story("from impostors", func(s *side) {
		p, orders := begin(s)
		p.throughStates(orders, func() {
			for _, impostor := range p.impostors() {
				ask(s, impostor.produceRequest(orders, 1, "a"))
			}
		})
		p.write(orders, 0, "a")
		ask(s, p.in(p.epoch-1).produceRequest(orders, 0, "b"))
		ask(s, p.in(p.epoch+1).produceRequest(orders, 0, "b"))
		nameless := p.produceRequest(orders, 0, "c")
		nameless.TransactionID = nil
		ask(s, nameless)
	})

	cases.alone().story("repeated, out of order and late", func(s *side) {
		p, orders := begin(s)
		first := p.produceRequest(orders, 0, "a")
		p.write(orders, 0, "a")
		ask(s, first)
		ask(s, p.addRequest(at(orders, 1, 0)))
		for partition := range int32(2) {
			p.sequences[sequenceKey{orders, partition, p.epoch}] += 5
			p.produce(orders, partition, "gap")
		}
		p.end(commit)
		ask(s, first)
		s.readCommitted(orders, 0, 0)
	})
}

// Kafka confuses the writes of cases that share a transactional id, so only this one has "".
func TestEmptyTransactionalID(t *testing.T) {
	api(t, kmsg.EndTxn).newest().story("in every request", func(s *side) {
		orders, p := s.createTopic("orders", 1), s.transactor("t").called("")
		for _, version := range []int16{3, 5} {
			askAt(s, version, p.addRequest(at(orders, 0, 0)))
		}
		askAt(s, 3, p.addRequest(at(orders, 0, 0), at(orders, 1, 0)))
		ask(s, p.addGroupRequest(s.name("g")))
		for _, version := range []int16{4, 5} {
			askAt(s, version, p.offsetsRequest(s.outsider("g"), at(orders, 0, 1)))
			askAt(s, version+7, p.produceRequest(orders, 0, "a"))
			askAt(s, version, p.endRequest(abort))
		}
	})
}
