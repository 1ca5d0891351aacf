package txn

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

// maxPatternBytes bounds the regular expression of a ListTransactions request.
const maxPatternBytes = 32 << 10

// DescribeTransactions describes each id.
func (c *Coordinator) DescribeTransactions(ctx context.Context, req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	resp.Version = req.Version
	for _, id := range req.TransactionalIDs {
		resp.TransactionStates = append(resp.TransactionStates, c.describe(ctx, id))
	}
	return resp
}

func (c *Coordinator) describe(ctx context.Context, id string) kmsg.DescribeTransactionsResponseTransactionState {
	var t transaction
	err := c.do(ctx, id, func(sh *shard, _ *coordinator.Step, _ int64) error {
		if sh.transactions[id] == nil {
			return kerr.TransactionalIDNotFound
		}
		t = *sh.transactions[id]
		return nil
	})
	d := kmsg.NewDescribeTransactionsResponseTransactionState()
	if d.TransactionalID, d.ErrorCode = id, kafka.ErrorCode(err); err != nil {
		return d
	}
	d.State, d.TimeoutMillis, d.StartTimestamp = t.state.String(), t.timeoutMs, t.startedMs
	d.ProducerID, d.ProducerEpoch = t.producer.id, t.producer.epoch
	for _, topic := range byTopic(t.partitions) {
		d.Topics = append(d.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	return d
}

// ListTransactions lists the ids that are coordinated here and pass every filter.
func (c *Coordinator) ListTransactions(ctx context.Context, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp := kmsg.NewPtrListTransactionsResponse()
	resp.Version = req.Version
	known := kmsg.TransactionStateStrings()
	for _, state := range slices.Compact(slices.Sorted(slices.Values(req.StateFilters))) {
		if !slices.Contains(known, state) {
			resp.UnknownStateFilters = append(resp.UnknownStateFilters, state)
		}
	}
	listed, err := c.list(ctx, req)
	resp.TransactionStates, resp.ErrorCode = listed, kafka.ErrorCode(err)
	return resp
}

type listing = kmsg.ListTransactionsResponseTransactionState

func (c *Coordinator) list(ctx context.Context, req *kmsg.ListTransactionsRequest) (listed []listing, err error) {
	matches, err := wholeMatcher(req.TransactionalIDPattern)
	if err != nil {
		return nil, err
	}
	hasState, hasProducer := oneOf(req.StateFilters), oneOf(req.ProducerIDFilters)
	anyAge := req.Version < 1 || req.DurationFilterMillis < 0
	err = c.shards.Each(ctx, func(sh *shard, s *coordinator.Step) error {
		for id, t := range sh.transactions {
			if hasState(t.state.String()) && hasProducer(t.producer.id) && (anyAge || s.Now.UnixMilli()-t.startedMs > req.DurationFilterMillis) {
				listed = append(listed, listing{TransactionalID: id, ProducerID: t.producer.id, TransactionState: t.state.String()})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A pattern can be slow, so it runs where it holds up no transaction.
	listed = slices.DeleteFunc(listed, func(l listing) bool { return !matches(l.TransactionalID) })
	slices.SortFunc(listed, func(a, b listing) int { return cmp.Compare(a.TransactionalID, b.TransactionalID) })
	return listed, nil
}

// oneOf returns a filter, which everything passes if there are no values.
func oneOf[T comparable](values []T) func(T) bool {
	set := map[T]bool{}
	for _, v := range values {
		set[v] = true
	}
	return func(v T) bool { return len(set) == 0 || set[v] }
}

// wholeMatcher returns a filter, which everything passes if there is no pattern.
func wholeMatcher(pattern *string) (func(string) bool, error) {
	if pattern == nil || *pattern == "" {
		return func(string) bool { return true }, nil
	}
	if len(*pattern) > maxPatternBytes {
		return nil, kerr.InvalidRegularExpression
	}
	re, err := regexp.Compile(*pattern)
	if err != nil {
		return nil, kerr.InvalidRegularExpression
	}
	re.Longest()
	return func(id string) bool { return slices.Equal(re.FindStringIndex(id), []int{0, len(id)}) }, nil
}
