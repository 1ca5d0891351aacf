package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	defaultTimeout = 30 * time.Second
	// connectTimeout bounds the wait for a first answer from the bootstrap servers.
	connectTimeout = 5 * time.Second
	// nodeTimeout is how long a silent node is waited for before another is asked.
	nodeTimeout = 3 * time.Second
	retryPause  = 100 * time.Millisecond
)

// remote holds the flags of every command that talks to a cluster, and is the
// only source of their connections.
type remote struct {
	servers  string
	timeout  time.Duration
	json     bool
	security commandConfig

	silent silentNodes
}

func (r *remote) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&r.servers, "bootstrap-server", "b", "localhost:9092", "a broker's `HOST:PORT`, or several with commas between")
	cmd.Flags().DurationVar(&r.timeout, "timeout", defaultTimeout, "give up when the cluster has not answered for this `DURATION`")
	cmd.Flags().BoolVar(&r.json, "json", false, "print JSON")
	r.security.register(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if r.timeout <= 0 {
			return errors.New("--timeout must be above zero, such as 10s")
		}
		_, err := r.seeds()
		return err
	}
}

var (
	errInterrupted = errors.New("interrupted")
	errTimedOut    = errors.New("the cluster did not answer")
)

// ask runs work with a client, for --timeout at most.
func (r *remote) ask(ctx context.Context, work func(context.Context, *kgo.Client) error) error {
	bounded, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	client, err := r.connect(bounded)
	if err != nil {
		return err
	}
	defer closeWith(bounded, client)()
	err = work(bounded, client)
	switch {
	case err == nil || errors.Is(err, errProblem):
		return err
	case ctx.Err() != nil:
		return errInterrupted
	case bounded.Err() != nil && !errors.Is(err, errNoLeader):
		return r.timedOut()
	case errors.As(err, new(*net.OpError)):
		return fmt.Errorf("%w; `broker status` shows which nodes answer at their advertised addresses", err)
	}
	return err
}

func (r *remote) timedOut() error {
	return fmt.Errorf("%w within %v; see `broker status`, or raise --timeout", errTimedOut, r.timeout)
}

// change is ask for work that alters the cluster, where no answer is not a refusal.
func (r *remote) change(ctx context.Context, work func(context.Context, *kgo.Client) error) error {
	err := r.ask(ctx, work)
	if errors.Is(err, errTimedOut) || errors.Is(err, errInterrupted) {
		return fmt.Errorf("%w; the change may still take effect", err)
	}
	return err
}
