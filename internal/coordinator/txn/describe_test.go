package txn

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (w *world) list(edit func(*kmsg.ListTransactionsRequest)) *kmsg.ListTransactionsResponse {
	req := kmsg.NewPtrListTransactionsRequest()
	req.Version = 2
	edit(req)
	return w.ListTransactions(ctx, req)
}

func (w *world) listed(edit func(*kmsg.ListTransactionsRequest)) (ids []string) {
	w.t.Helper()
	resp := w.list(edit)
	w.want(resp.ErrorCode, nil)
	for _, l := range resp.TransactionStates {
		ids = append(ids, l.TransactionalID)
	}
	return ids
}

func TestAnOpenTransactionIsDescribedAlikeByASuccessor(t *testing.T) {
	inWorld(t, func(w *world) {
		w.want(w.described().ErrorCode, kerr.TransactionalIDNotFound)
		w.addAt(3, w.init(nobody, nil), t1, t0, t1)
		want := kmsg.DescribeTransactionsResponseTransactionState{
			TransactionalID: testID, State: "Ongoing", TimeoutMillis: 60_000, StartTimestamp: w.rig.Now().UnixMilli(), ProducerID: firstID,
			Topics: []kmsg.DescribeTransactionsResponseTransactionStateTopic{{Topic: "t", Partitions: []int32{0, 1}}},
		}
		w.equal(w.described(), want)
		w.failOver(0)
		w.equal(w.described(), want)
	})
}

func TestListsAreFiltered(t *testing.T) {
	type request = kmsg.ListTransactionsRequest
	inWorld(t, func(w *world) {
		w.add(w.init(nobody, nil), t0, nil)
		w.InitProducerID(ctx, initRequest("apple", nobody))
		w.advance(time.Second)

		w.equal(w.listed(func(r *request) { r.ProducerIDFilters = []int64{firstID + 1} }), []string{"apple"})
		w.equal(w.listed(func(r *request) { r.StateFilters, r.DurationFilterMillis = []string{"Ongoing"}, 999 }), []string{testID})
		w.equal(w.listed(func(r *request) { r.StateFilters, r.DurationFilterMillis = []string{"Ongoing"}, 1000 }), []string{})
		w.equal(w.listed(func(r *request) { r.TransactionalIDPattern = new("a|ap.") }), []string{testID})
		w.want(w.list(func(r *request) { r.TransactionalIDPattern = new("(") }).ErrorCode, kerr.InvalidRegularExpression)

		resp := w.list(func(r *request) { r.StateFilters = []string{"Open", "Dead"} })
		w.equal(resp.UnknownStateFilters, []string{"Open"})
		w.equal(len(resp.TransactionStates), 0)
	})
}
