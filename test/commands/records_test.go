package commands

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestLinesGoInAndComeOut(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create t --config max.message.bytes=4000000")
	long := strings.Repeat("x", 3<<20)
	_, _, summary := s.run("produce t", "a\r\n\n\x1b\xff\r\x00\n"+long+"\nlast")
	s.want(summary, "5 lines acknowledged.\n")
	s.want(s.ok("consume t --to-end --null NULL") == "a\n\n\x1b\xff\r\x00\n"+long+"\nlast\n", true)
	many := strings.Repeat("line\n", 30_000)
	s.ok("produce t", many)
	s.want(s.ok("consume t --from 5 --to-end") == many, true)

	s.ok("topic create keyed --partitions 3")
	s.ok("produce keyed -p 2 -K : --null NULL -H a=1 -H b=2,3", "k:v:w\nk:NULL\nNULL:\n")
	s.want(s.ok(`consume keyed -e -K \t --null NIL --show partition,offset,headers`), "2\t0\ta=1,b=2,3\tk\tv:w\n2\t1\ta=1,b=2,3\tk\tNIL\n2\t2\ta=1,b=2,3\tNIL\t\n")
	s.want(s.ok("consume keyed -e -p 0,1"), "")
	s.fails(1, "no partition 3", "produce keyed -p 3", "a\n")
	s.fails(1, "no partition 3", "consume keyed -p 3")
}

func TestProduceSaysHowFarItCame(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create t --config max.message.bytes=1000")
	s.fails(1, "1 of the 2 lines", "produce t -K :", "k:a\nno key\nk:never\n")
	s.fails(1, "line 2 was not sent: it is larger", "produce t", "b\n"+strings.Repeat("x", 1000)+"\nnever\n")
	s.fails(1, "max.message.bytes", "produce t", strings.Repeat("x", 1<<20))
	for _, bad := range []string{`{"key":"k"}`, `{"valeu":"v"}`, `{"value":1}`, `{"value":"a"} x`, "{\"value\":\"\xff\"}", `{"value":"a","value_base64":"YQ=="}`, `{"value":"a","partition":1}`, `null`} {
		s.fails(1, "line 2 was not sent", "produce t --json", "\n"+bad)
	}
	s.want(s.ok("consume t -e"), "a\nb\n")
	s.ok("topic create compacted --config cleanup.policy=compact")
	s.fails(1, "needs keys, see --key-separator; 0 of the 1 line", "produce compacted", "a\n")
}

func TestJSONCopiesRecordsFaithfully(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create from --partitions 2")
	s.ok("topic create to --partitions 2")
	s.ok("topic create narrow")
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	type content struct {
		Key, Value []byte
		Headers    []kgo.RecordHeader
		Time       time.Time
	}
	then := time.UnixMilli(time.Now().UnixMilli() - 60_000)
	originals := []content{
		{every, every, []kgo.RecordHeader{{Key: "\xff", Value: every}, {Key: "h"}, {Key: "h", Value: []byte{}}}, then},
		{[]byte{}, nil, nil, then},
		{nil, []byte{}, nil, then},
		{every[:128], []byte("é\u202e\u009b\U000e0001\ufffd<\r\n"), nil, then},
	}
	client := s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ConsumeTopics("to"))
	for _, o := range originals {
		s.must(client.ProduceSync(t.Context(), &kgo.Record{Topic: "from", Partition: 1, Key: o.Key, Value: o.Value, Headers: o.Headers, Timestamp: o.Time}).FirstErr())
	}
	lines := s.ok("consume from --to-end --json")
	s.want(strings.ContainsAny(lines, "\x1b\x7f\u009b\u202e"), false)
	s.ok("produce to --json", lines)
	for _, original := range originals {
		r := client.PollRecords(t.Context(), 1).Records()[0]
		s.want(content{r.Key, r.Value, append([]kgo.RecordHeader(nil), r.Headers...), r.Timestamp}, original)
		s.want(r.Partition, int32(1))
	}
	s.fails(1, "--repartition", "produce narrow --json", lines)
	s.ok("produce narrow --json --repartition", lines)
}

func TestConsumeStartsWhereItIsTold(t *testing.T) {
	s := start(t, 1)
	s.createFive("")
	for flags, want := range map[string]string{"": "abcde", "--from 3": "de", "--from -1": "e", "--from end": "", "--from " + timeOfC: "cde", "--from 1 --count 2": "bc"} {
		s.want(strings.ReplaceAll(s.ok("consume t --to-end "+flags), "\n", ""), want)
	}
	follower := s.spawn("consume t --from -1")
	s.await("e\n", follower.Output)
	s.ok("topic alter t --partitions 2")
	s.ok("produce t -p 1", "new\n")
	s.await("new\n", follower.Output)
	s.ok("topic delete t --yes")
	s.want(follower.Wait(proc.Patience) != nil, true)
	s.await("was deleted", follower.Output)
}

func TestTheEndIsFoundBehindTransactions(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create t --partitions 2")
	begin := func(value string) *kgo.Client {
		client := s.client(kgo.TransactionalID(value), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		s.must(client.BeginTransaction())
		s.must(client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
		return client
	}
	s.must(begin("committed").EndTransaction(t.Context(), kgo.TryCommit))
	s.want(s.ok("consume t -e"), "committed\n")
	// The last stable offset comes to rest just after an aborted record, with its marker beyond.
	aborted := begin("aborted")
	begin("open")
	s.must(aborted.EndTransaction(t.Context(), kgo.TryAbort))
	s.await(`"end_offset": 5`, func() string { return s.ok("topic describe t --json") })
	s.want(s.ok("consume t -e --read-committed"), "committed\n")
	s.want(s.ok("consume t -e"), "committed\naborted\nopen\n")

	busy, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	client := s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	writer.Go(func() {
		for busy.Err() == nil {
			client.ProduceSync(busy, &kgo.Record{Topic: "t", Partition: 1})
		}
	})
	// The group starts at the end of the busy partition, and before the aborted record.
	s.ok("group create g --topic t:0 --to 2")
	s.want(s.ok("consume t -e --read-committed --group g --from end"), "")
}
