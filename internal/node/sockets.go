package node

import (
	"crypto/tls"
	"fmt"
	"net"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/server"
)

const httpAddressKey = "highwater.http.address"

// sockets are a node's bound addresses.
type sockets struct {
	kafka   []boundListener
	http    net.Listener // nil for none
	warning error        // why the default HTTP address was given up
}

type boundListener struct {
	socket net.Listener
	info   server.Listener
}

// bind takes every address, or none.
func bind(cfg *config.Config, env Env, security *security) (*sockets, error) {
	s := new(sockets)
	for _, l := range cfg.Listeners() {
		socket, err := env.Listen(l.BindAddress)
		if err != nil {
			s.close()
			return nil, fmt.Errorf("listeners: cannot bind %s: %w", l.Name, err)
		}
		s.kafka = append(s.kafka, boundListener{socket, server.Listener{
			Name:       l.Name,
			Clients:    !l.Controller,
			Controller: l.Controller,
			Nodes:      l.Controller || l.Name == nodeListener(cfg).Name,
			Protocol:   cfg.Protocol(l.Name),
			TLS:        security.servedStore(l.Name),
			SASL:       security.realms[l.Name],
		}})
	}
	address := cfg.String(httpAddressKey)
	if address == "" {
		return s, nil
	}
	switch socket, err := env.Listen(address); {
	case err == nil:
		s.http = socket
		if cfg.Bool(httpTLSKey) {
			s.http = tls.NewListener(socket, security.stores.all()[config.HTTPListener].Server())
		}
	case cfg.IsSet(httpAddressKey):
		s.close()
		return nil, fmt.Errorf("%s: %w", httpAddressKey, err)
	default:
		// Nobody chose this port, so a second node on the machine may still start.
		s.warning = fmt.Errorf("%w; choose another %s", err, httpAddressKey)
	}
	return s, nil
}

// logListeners comes before the node joins, which a wrong address may prevent.
func logListeners(cfg *config.Config, logger *zap.Logger) {
	for _, l := range cfg.Listeners() {
		logger.Info("listening", zap.String("listener", l.Name), zap.String("protocol", string(cfg.Protocol(l.Name))),
			zap.String("bound", l.BindAddress), zap.String("advertised", l.AdvertisedAddress()))
	}
}

func (s *sockets) close() {
	for _, l := range s.kafka {
		_ = l.socket.Close()
	}
	if s.http != nil {
		_ = s.http.Close()
	}
}

// nodeListener returns where node-to-node traffic arrives: the controller
// listener or, on a node without one, the inter-broker listener.
func nodeListener(cfg *config.Config) config.Listener {
	name := cfg.InterBrokerListener()
	if cfg.IsController() {
		name = cfg.ControllerListener()
	}
	for _, l := range cfg.Listeners() {
		if l.Name == name {
			return l
		}
	}
	panic("config.Load passed a node with no listener named " + name)
}
