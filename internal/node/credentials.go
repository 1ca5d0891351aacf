package node

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"

	"highwater/config"
	"highwater/internal/auth"
	"highwater/internal/auth/jaas"
	"highwater/internal/auth/login"
)

// This file finds what a node shows when it dials a listener. A dedicated
// controller also dials brokers, which Kafka's never do, so its settings may say
// nothing of their listener. It then borrows from its own.

// loadCredentials stops the start of a node that could not reach the others.
func (s *security) loadCredentials() error {
	dialled := []string{s.cfg.ControllerListener()}
	if s.cfg.IsBroker() && !isSoleController(s.cfg) {
		dialled = append(dialled, s.cfg.InterBrokerListener())
	}
	for _, listener := range dialled {
		if _, err := s.caller(listener, ""); err != nil {
			return err
		}
	}
	return nil
}

// isSoleController reports whether the node may well be the whole cluster.
func isSoleController(cfg *config.Config) bool { return cfg.IsController() && len(cfg.Seeds()) == 1 }

// caller returns how to secure a connection to a listener. It gives all the
// protection that either our settings or the other node ask for.
func (s *security) caller(listener string, announced auth.Protocol) (*login.Client, error) {
	client, own := new(login.Client), s.cfg.Protocol(listener)
	if own.TLS() || announced.TLS() {
		store, err := s.stores.load(listener, s.tlsSettings(listener))
		if err != nil {
			return nil, err
		}
		client.TLS = store.Client
	}
	if own.SASL() || announced.SASL() {
		p, err := s.passwordFor(listener)
		if err != nil {
			return nil, err
		}
		if p.borrowed && p.Name() == auth.Plain && client.TLS == nil && s.cfg.Protocol(s.cfg.ControllerListener()).TLS() {
			return nil, fmt.Errorf("%s: is needed, because the controller's own password is not sent without TLS", p.key)
		}
		client.Mechanism = p.Mechanism
	}
	return client, nil
}

func (s *security) mayBorrowFor(listener string) bool {
	return !s.cfg.IsBroker() && listener != s.cfg.ControllerListener()
}

// tlsSettings borrows a whole key store, or a whole trust store, but never a part of one.
func (s *security) tlsSettings(listener string) auth.Lookup {
	own := s.cfg.ForListener(listener)
	if !s.mayBorrowFor(listener) {
		return own
	}
	lacks := func(file, inline string) bool {
		path, _ := own(file)
		text, _ := own(inline)
		return path == "" && text == ""
	}
	return func(key string) (value, name string) {
		if strings.HasPrefix(key, "ssl.key") && lacks("ssl.keystore.location", "ssl.keystore.key") ||
			strings.HasPrefix(key, "ssl.trust") && lacks("ssl.truststore.location", "ssl.truststore.certificates") {
			return s.cfg.ForListener(s.cfg.ControllerListener())(key)
		}
		return own(key)
	}
}

// password is how this node logs in to one listener.
type password struct {
	sasl.Mechanism
	key      string // that gives the listener its own
	borrowed bool
}

// passwordFor reads the JAAS file only until it has found one.
func (s *security) passwordFor(listener string) (password, error) {
	if known, ok := s.passwords.Load(listener); ok {
		return known.(password), nil
	}
	p, err := s.readPassword(listener)
	if err == nil {
		s.passwords.Store(listener, p)
	}
	return p, err
}

func (s *security) readPassword(listener string) (p password, err error) {
	controller := s.cfg.ControllerListener()
	mechanism, mechanismKey := s.cfg.LoginMechanism(listener)
	controllerMechanism, _ := s.cfg.LoginMechanism(controller)
	if s.mayBorrowFor(listener) {
		mechanism = cmp.Or(mechanism, controllerMechanism)
	}
	if err := login.CheckMechanism(mechanism); err != nil {
		return p, fmt.Errorf("%s: must say how this node logs in to the listener %s: %w", mechanismKey, listener, err)
	}
	options, key, err := jaas.ForListener(s.cfg.ForListener(listener), listener, mechanism)
	if _, _, ok := options.Login(); !ok && err == nil && s.mayBorrowFor(listener) && s.cfg.Protocol(controller).SASL() {
		options, _, err = jaas.ForListener(s.cfg.ForListener(controller), controller, controllerMechanism)
		p.borrowed = true
	}
	if err != nil {
		return p, err
	}
	name, secret, ok := options.Login()
	if !ok {
		return p, fmt.Errorf(`%s: needs username="..." and password="...", with which this node logs in to the listener %s by %s`, key, listener, mechanism)
	}
	p.key = key
	p.Mechanism, err = login.Password(mechanism, name, secret)
	return p, err
}
