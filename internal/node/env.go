package node

import (
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/capacity"
	"highwater/internal/logging"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/vfs"
)

// Env is all that a node touches outside itself, apart from the clock.
type Env struct {
	FS       vfs.FS
	OpenRaft func(dir string) (quorum.Storage, error)
	Listen   func(address string) (net.Listener, error)
	Dial     peer.Dialer
	Logger   *zap.Logger
	Levels   *logging.Levels // nil for new ones, from the settings
	Registry *prometheus.Registry
	Limits   capacity.Limits
	Version  string // of the build; "dev" if empty
}

// withLevels makes Logger the root logger.
func (e Env) withLevels(cfg *config.Config) Env {
	if e.Levels == nil {
		e.Levels = logging.NewLevels(cfg.String("highwater.logging.level"))
	}
	e.Logger = e.Levels.Logger(e.Logger, logging.Root)
	return e
}

func (n *Node) logger(name string) *zap.Logger { return n.env.Levels.Logger(n.env.Logger, name) }

// RealEnv returns the machine's own disks and network. It also holds the process
// to its container's memory.
func RealEnv(logger *zap.Logger) Env {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return Env{
		FS:       vfs.OS,
		OpenRaft: quorum.OpenBolt,
		Listen:   func(address string) (net.Listener, error) { return net.Listen("tcp", address) },
		Dial:     peer.DialTCP,
		Logger:   logger,
		Registry: registry,
		Limits:   capacity.Adopt(),
	}
}
