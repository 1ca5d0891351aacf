package interop

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"highwater/test/proc"
)

var markerLine = regexp.MustCompile(` endTxnMarker: `)

func TestKafkasDumpToolReadsOurTransactions(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Combined: 1, Settings: map[string]string{"transaction.state.log.num.partitions": "1"}})
	must(t, sh.helper.with(func(c *kgo.Client) error {
		_, err := kadm.NewClient(c).CreateTopic(patiently(t), 1, 1, map[string]*string{"segment.bytes": new("1048576")}, "ledger")
		return err
	}))
	// Only the second protocol raises the epoch with each transaction.
	first := newLedgerWriter(t, sh.helper, "first", kgo.MaxVersions(kversion.V3_5_0()))
	second := newLedgerWriter(t, sh.helper, "second")
	large := strings.Repeat("x", 600<<10) // two do not fit in a segment

	first.write("0")
	second.write(large)
	second.end(kgo.TryAbort)
	sh.awaitEnd(3)
	first.end(kgo.TryCommit)
	sh.awaitStable(4)
	first.write("4", large)
	first.end(kgo.TryAbort)
	sh.awaitStable(7)
	second.write("7")

	node := sh.cluster.Nodes[0]
	must(t, node.Terminate())
	files := func(topic, suffix string) []string {
		found, err := node.PartitionFiles(topic, 0, suffix)
		must(t, err)
		return found
	}

	t.Run("markers", func(t *testing.T) {
		d := dumpCleanly(t, files("ledger", ".log"), "--deep-iteration")
		if got := d.count(markerLine); got != 3 {
			t.Errorf("the tool found %d markers, want 3", got)
		}
		for _, m := range []struct {
			offset, producerID, epoch int64
			kind                      string
		}{{2, second.id, 1, "ABORT"}, {3, first.id, 0, "COMMIT"}, {6, first.id, 0, "ABORT"}} {
			printout{t, "dump-log", d}.has(
				fmt.Sprintf(`baseOffset: %d .* producerId: %d producerEpoch: %d .* isTransactional: true isControl: true .*`, m.offset, m.producerID, m.epoch),
				fmt.Sprintf(`\| offset: %d .* endTxnMarker: %s coordinatorEpoch: \d+`, m.offset, m.kind))
		}
	})
	t.Run("transaction indexes", func(t *testing.T) {
		indexes := files("ledger", ".txnindex")
		if len(indexes) != 2 {
			t.Fatalf("want an index for each of two segments, got %v", indexes)
		}
		printout{t, "dump-log", runDump(t, indexes)}.is(
			"Dumping "+indexes[0],
			fmt.Sprintf("version: 0 producerId: %d firstOffset: 1 lastOffset: 2 lastStableOffset: 0", second.id),
			"Dumping "+indexes[1],
			fmt.Sprintf("version: 0 producerId: %d firstOffset: 4 lastOffset: 6 lastStableOffset: 7", first.id))
	})
	t.Run("producer snapshot", func(t *testing.T) {
		snapshots := files("ledger", ".snapshot")
		printout{t, "dump-log", runDump(t, snapshots[len(snapshots)-1:])}.has(
			fmt.Sprintf(`producerId: %d producerEpoch: 0 coordinatorEpoch: \d+ currentTxnFirstOffset: OptionalLong.empty .* lastSequence: 2 lastOffset: 5 .*`, first.id),
			fmt.Sprintf(`producerId: %d producerEpoch: 1 coordinatorEpoch: \d+ currentTxnFirstOffset: OptionalLong\[7\] .* lastSequence: 0 lastOffset: 7 .*`, second.id))
	})
	t.Run("coordinator state", func(t *testing.T) {
		d := dumpCleanly(t, files("__transaction_state", ".log"), "--transaction-log-decoder")
		if d.count(decodedLine) != d.count(recordLine) {
			t.Errorf("some records were not decoded:\n%s", strings.Join(d, "\n"))
		}
		const ledger = `\[\{"topic":"ledger","partitionIds":\[0\]\}\]`
		for _, want := range []struct {
			name              string
			producerID, epoch int64
			state, partitions string
		}{
			{"first", first.id, 0, "Empty", `(null|\[\])`},
			{"first", first.id, 0, "Ongoing", ledger},
			{"first", first.id, 0, "PrepareCommit", ledger},
			{"first", first.id, 0, "CompleteCommit", `\[\]`},
			{"second", second.id, 1, "PrepareAbort", ledger},
			{"second", second.id, 1, "CompleteAbort", `\[\]`},
			{"second", second.id, 1, "Ongoing", ledger},
		} {
			printout{t, "dump-log --transaction-log-decoder", d}.has(fmt.Sprintf(
				`.*\{"transactionalId":"%s"\}.*"producerId":%d,.*"producerEpoch":%d,.*"transactionTimeoutMs":600000,"transactionStatus":"%s","transactionPartitions":%s,.*`,
				want.name, want.producerID, want.epoch, want.state, want.partitions))
		}
	})
}
