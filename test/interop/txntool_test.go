package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestKafkasTransactionsToolListsAndDescribes(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Combined: 3, Settings: map[string]string{"transaction.state.log.num.partitions": "3"}})
	sh.createTopic("ledger", 1)
	done, busy := newLedgerWriter(t, sh.helper, "done"), newLedgerWriter(t, sh.helper, "busy")
	done.write("a", "b")
	done.end(kgo.TryCommit)
	sh.awaitStable(3)
	busy.write("c", "d", "e")

	busyRow, doneRow := fmt.Sprintf(`busy \d %d Ongoing`, busy.id), fmt.Sprintf(`done \d %d CompleteCommit`, done.id)
	sh.run("transactions list").has(busyRow, doneRow)
	matching := sh.run("transactions list --transactional-id-pattern b.*y")
	matching.has(busyRow)
	matching.lacks(doneRow)
	sh.run("transactions list --duration-filter 3600000").lacks(busyRow)
	sh.run("transactions describe --transactional-id busy").
		has(fmt.Sprintf(`\d busy %d 0 Ongoing 600000 \d{13} \d+ ledger-0`, busy.id))
	sh.fail("transactions describe --transactional-id absent").has(`.* failed because the ID could not be found\..*`)

	const describeProducers = "transactions describe-producers --topic ledger --partition 0"
	openRow := fmt.Sprintf(`%d 0 -1 2 \d{13} 3`, busy.id)
	sh.run(describeProducers).has(openRow, fmt.Sprintf(`%d \d \d+ -?\d \d{13} None`, done.id))
	// Its coordinator knows of this transaction, so it is slow, not hanging.
	sh.run(findHanging).is(hangingHeading)

	sh.run("transactions forceTerminateTransaction --transactionalId busy").is()
	sh.awaitStable(7)
	if err := busy.client.EndTransaction(patiently(t), kgo.TryCommit); err == nil {
		t.Error("a terminated transaction was committed")
	}
	done.write("f")
	done.end(kgo.TryCommit)
	sh.expectCommitted("a", "b", "f")
}

const (
	findHanging    = "transactions find-hanging --topic ledger --max-transaction-timeout 0"
	hangingHeading = "Topic Partition ProducerId ProducerEpoch CoordinatorEpoch StartOffset LastTimestamp Duration(min)"
)

func TestKafkasTransactionsToolAbortsAHangingTransaction(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Combined: 1, Settings: map[string]string{"transaction.state.log.num.partitions": "1"}})
	sh.createTopic("ledger", 1)
	plain := func(value string) {
		must(t, sh.helper.produce(patiently(t), write{"ledger", 0, "none", "all", []string{value}}))
	}
	plain("before")
	forgotten := newLedgerWriter(t, sh.helper, "forgotten")
	forgotten.write("hanging")
	plain("after")

	// A coordinator that has lost its records will never end the transaction.
	node := sh.cluster.Nodes[0]
	must(t, node.Terminate())
	must(t, os.RemoveAll(filepath.Join(node.LogDir(), "__transaction_state-0")))
	must(t, node.Start())
	must(t, node.AwaitReady())

	sh.run(findHanging).has(fmt.Sprintf(`ledger 0 %d 0 -1 1 \d{13} \d+`, forgotten.id))
	const abort = "transactions abort --topic ledger --partition 0 --start-offset "
	sh.fail(abort + "0").has(`Could not find any open transactions starting at offset 0 on partition ledger-0`)
	sh.awaitStable(1)
	sh.run(abort + "1").is()
	sh.awaitStable(4)
	sh.expectCommitted("before", "after")
	sh.run(findHanging).is(hangingHeading)
}

// ledgerWriter is a transactional producer for partition 0 of the topic "ledger".
type ledgerWriter struct {
	t      *testing.T
	client *kgo.Client
	id     int64
}

func newLedgerWriter(t *testing.T, f franz, transactionalID string, options ...kgo.Opt) ledgerWriter {
	c, err := f.open(append(options, kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(10*time.Minute))...)
	must(t, err)
	t.Cleanup(c.Close)
	id, _, err := c.ProducerID(patiently(t))
	must(t, err)
	return ledgerWriter{t, c, id}
}

// write begins a transaction, and leaves it open.
func (w ledgerWriter) write(values ...string) {
	must(w.t, w.client.BeginTransaction())
	for _, value := range values {
		must(w.t, w.client.ProduceSync(patiently(w.t), &kgo.Record{Topic: "ledger", Value: []byte(value)}).FirstErr())
	}
}

func (w ledgerWriter) end(how kgo.TransactionEndTry) {
	must(w.t, w.client.EndTransaction(patiently(w.t), how))
}

// awaitStable waits until the ledger's last stable offset is want.
func (sh shell) awaitStable(want int64) {
	sh.t.Helper()
	sh.awaitOffset((*kadm.Client).ListCommittedOffsets, want)
}

// awaitEnd waits until the ledger's high watermark is want.
func (sh shell) awaitEnd(want int64) {
	sh.t.Helper()
	sh.awaitOffset((*kadm.Client).ListEndOffsets, want)
}

func (sh shell) awaitOffset(list func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error), want int64) {
	sh.t.Helper()
	must(sh.t, sh.helper.with(func(c *kgo.Client) error {
		return proc.Await(func() error {
			offsets, err := offsetsOf(list(kadm.NewClient(c), sh.t.Context(), "ledger"))
			if err == nil && offsets[0] != want {
				return fmt.Errorf("the offset is %d, want %d", offsets[0], want)
			}
			return err
		})
	}))
}

// expectCommitted checks what Kafka's console consumer first reads from the ledger.
func (sh shell) expectCommitted(values ...string) {
	sh.t.Helper()
	const read = "console-consumer --topic ledger --partition 0 --offset earliest --isolation-level read_committed --max-messages"
	got := sh.run(read, fmt.Sprint(len(values)))
	got.lines = slices.DeleteFunc(got.lines, func(line string) bool {
		return line == fmt.Sprintf("Processed a total of %d messages", len(values))
	})
	got.is(values...)
}
