package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/config"
	"highwater/internal/auth/login"
	"highwater/internal/peer"
)

// commandConfig is the file that says how to secure a command's connections.
type commandConfig struct {
	path string

	once   sync.Once
	client *login.Client
	err    error
}

func (c *commandConfig) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.path, "command-config", "", "a `FILE` of Kafka's client properties, for TLS and SASL")
}

// load reads the file once. Without one, connections are plain.
func (c *commandConfig) load() (*login.Client, error) {
	c.once.Do(func() {
		if c.client = new(login.Client); c.path == "" {
			return
		}
		properties, err := config.ReadClientProperties(c.path)
		if err == nil {
			c.client, err = login.FromProperties(properties)
		}
		if err != nil {
			c.err = fmt.Errorf("--command-config: %w", err)
		}
	})
	return c.client, c.err
}

// kafkaOptions secure what dial opens, for a Kafka client.
func (c *commandConfig) kafkaOptions(dial dialFunc) ([]kgo.Opt, error) {
	client, err := c.load()
	if err != nil {
		return nil, err
	}
	options := []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		// A paused node accepts connections, and never finishes a handshake.
		_ = socket.SetDeadline(time.Now().Add(nodeTimeout))
		defer func() { _ = socket.SetDeadline(time.Time{}) }()
		return client.Encrypt(ctx, socket, hostOf(address))
	})}
	if client.Mechanism != nil {
		options = append(options, kgo.SASL(client.Mechanism))
	}
	return options, nil
}

// peerDialer secures what dial opens, for our own client.
func (c *commandConfig) peerDialer(dial dialFunc) (peer.Dialer, error) {
	client, err := c.load()
	return func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
		socket, err := dial(ctx, "tcp", to.Address)
		if err != nil {
			return nil, err
		}
		return client.Open(ctx, socket, hostOf(to.Address))
	}, err
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// isRefusal reports whether err ended a connection for lack of trust.
func isRefusal(err error) bool {
	return login.Refused(err) || errors.Is(err, kerr.SaslAuthenticationFailed) ||
		errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState)
}

// advice says what to try when something listens at an address, but does not serve us.
func (c *commandConfig) advice() string {
	if c.path == "" {
		return "if it needs TLS or SASL, add --command-config"
	}
	return "check that " + c.path + " suits that listener"
}
