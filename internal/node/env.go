package node

import (
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"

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
	Registry *prometheus.Registry
}

// RealEnv returns the machine's own disks and network.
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
	}
}
