package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// seeds returns the bootstrap servers, less any protocol before them. Only
// --command-config secures a connection, so without it that must be PLAINTEXT.
func (r *remote) seeds() ([]string, error) {
	seeds := strings.Fields(strings.ReplaceAll(r.servers, ",", " "))
	if len(seeds) == 0 {
		return nil, errors.New("--bootstrap-server is empty; give it a broker's HOST:PORT")
	}
	for i, seed := range seeds {
		if protocol, address, found := strings.Cut(seed, "://"); found && (protocol == "PLAINTEXT" || r.security.path != "") {
			seeds[i] = address
		}
		if _, port, err := net.SplitHostPort(seeds[i]); err != nil || !isPort(port) {
			return nil, fmt.Errorf("cannot use %q; give --bootstrap-server a broker's HOST:PORT", seed)
		}
	}
	return seeds, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// dial opens every connection to a Kafka port.
func (r *remote) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: nodeTimeout}).DialContext(ctx, network, address)
}

// connect returns a client of the bootstrap server that answers first, so one
// that hangs costs nothing. The caller closes it.
func (r *remote) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	seed, err := r.firstToAnswer(ctx)
	if err != nil {
		return nil, err
	}
	return r.newClient(seed, options...)
}

func (r *remote) newClient(seed string, options ...kgo.Opt) (*kgo.Client, error) {
	secured, err := r.security.kafkaOptions(r.silent.avoid(r.dial))
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(slices.Concat(secured, []kgo.Opt{
		kgo.SeedBrokers(seed), kgo.ClientID("highwater-cli"), kgo.AlwaysRetryEOF(), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(nodeTimeout), kgo.MetadataMinAge(250 * time.Millisecond),
	}, options)...)
}

func (r *remote) firstToAnswer(ctx context.Context) (string, error) {
	seeds, err := r.seeds()
	if err != nil {
		return "", err
	}
	if _, err := r.security.load(); err != nil {
		return "", err
	}
	patience := min(r.timeout, connectTimeout)
	race, finish := context.WithTimeout(ctx, patience)
	defer finish()
	failures := make([]error, len(seeds))
	var pings sync.WaitGroup
	for i, seed := range seeds {
		pings.Go(func() {
			if failures[i] = r.ping(race, seed); failures[i] == nil {
				finish()
			}
		})
	}
	pings.Wait()
	if i := slices.Index(failures, nil); i >= 0 {
		return seeds[i], nil
	}
	if ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", errInterrupted
	}
	if i := slices.IndexFunc(failures, isRefusal); i >= 0 {
		return "", fmt.Errorf("cannot log in to %s (%w); %s", seeds[i], failures[i], r.security.advice())
	}
	if err = failures[0]; race.Err() != nil {
		err = fmt.Errorf("waited %v", patience)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		return "", fmt.Errorf("%s hung up; %s", seeds[0], r.security.advice())
	}
	return "", fmt.Errorf("no broker answers at %s (%w); start one, or give its address with --bootstrap-server", r.servers, err)
}

func (r *remote) ping(ctx context.Context, seed string) error {
	client, err := r.newClient(seed, kgo.RequestTimeoutOverhead(connectTimeout))
	if err != nil {
		return err
	}
	defer closeWith(ctx, client)()
	return client.Ping(ctx)
}

// closeWith closes client when ctx ends, or else when the result is called. A
// client's first exchange on a connection does not heed a context, but does end
// with the client.
func closeWith(ctx context.Context, client *kgo.Client) (closeNow func()) {
	closeOnce := sync.OnceFunc(client.Close)
	stop := context.AfterFunc(ctx, closeOnce)
	return func() {
		stop()
		closeOnce()
	}
}
