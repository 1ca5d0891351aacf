package workload

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"highwater/internal/wait"
)

// Clients give up on a request sooner than by default, so that a fault of a few
// seconds makes them retry.
const (
	requestTimeout = 2 * time.Second
	retryDelay     = 500 * time.Millisecond
	fetchWait      = 5 * time.Second
	// attemptTimeout bounds a request with all its retries.
	attemptTimeout = 10 * time.Second
)

// newClient returns a client that ends with ctx, and must still be closed.
func (w *Workload) newClient(ctx context.Context, name string, options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{
		kgo.WithContext(ctx), kgo.ClientID(name), kgo.SeedBrokers(w.Bootstrap...), kgo.MaxVersions(versions()),
		kgo.AlwaysRetryEOF(), // By default it gives up when a new connection is cut, suspecting SASL.
		kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(requestTimeout), kgo.ProduceRequestTimeout(requestTimeout), kgo.RetryTimeout(attemptTimeout),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return retryDelay * time.Duration(min(tries, 4)) / 2 }),
		kgo.MetadataMinAge(2 * retryDelay), kgo.MetadataMaxAge(15 * time.Second), kgo.FetchMaxWait(fetchWait),
		kgo.ConcurrentTransactionsBackoff(retryDelay / 5),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.UnknownTopicRetries(-1), kgo.Dialer(w.dial),
	}
	client, err := kgo.NewClient(slices.Concat(common, options)...)
	if err != nil {
		panic(fmt.Sprintf("the options of client %s: %v", name, err))
	}
	return client
}

// dial gives Dial the timeout that franz-go applies only to its own dialer.
// A failure takes a while: franz-go redials a dead transaction coordinator
// without a pause, and such a loop would stop fake time.
func (w *Workload) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := w.Dial(ctx, network, address)
	if err != nil {
		wait.Sleep(ctx, retryDelay/5)
	}
	return conn, err
}

// versions keeps to those of the offset APIs that name topics, as our own requests do.
func versions() *kversion.Versions {
	v := kversion.Stable()
	v.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	v.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	v.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 5)
	return v
}

// retry calls attempt until it succeeds, and returns its last error if ctx ends first.
func retry(ctx context.Context, attempt func(context.Context) error) error {
	for {
		bounded, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(bounded)
		cancel()
		if err == nil || !wait.Sleep(ctx, retryDelay) {
			return err
		}
	}
}

func receive(ctx context.Context, results <-chan error) error {
	select {
	case err := <-results:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// strays counts a client's requests of some kinds that were sent and not
// answered. Such a request may still arrive, at any later time.
type strays struct {
	keys  []kmsg.Key
	count atomic.Int64
}

func (s *strays) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if slices.Contains(s.keys, kmsg.Key(key)) {
		s.count.Add(1)
	}
}

func (s *strays) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err == nil && slices.Contains(s.keys, kmsg.Key(key)) {
		s.count.Add(-1)
	}
}
