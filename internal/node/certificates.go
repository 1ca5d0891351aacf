package node

import (
	"context"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/auth"
	"highwater/internal/auth/certs"
	"highwater/internal/metrics"
	"highwater/internal/wait"
)

const (
	httpTLSKey = "highwater.http.ssl.enable"

	// renewalInterval is how often the stores' files are read.
	renewalInterval = 2 * time.Second
)

var expirySeries = series.Gauge("highwater_certificate_expiry_timestamp_seconds",
	"When the certificate that a listener shows, or one in its chain, runs out.", "listener")

// stores holds one certs.Store for each listener that is served or dialled with TLS.
type stores struct {
	mu         sync.Mutex
	byListener map[string]*certs.Store
}

// load returns a listener's store. It is read at the first call, and renewed from then on.
func (s *stores) load(listener string, lookup auth.Lookup) (*certs.Store, error) {
	if store := s.all()[listener]; store != nil {
		return store, nil
	}
	store, err := certs.Load(lookup)
	if err != nil {
		return nil, err
	}
	return s.add(listener, store), nil
}

func (s *stores) all() map[string]*certs.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byListener
}

// add returns the store that counts, should two have been loaded at once.
func (s *stores) add(listener string, store *certs.Store) *certs.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[string]*certs.Store{listener: store} // A copy, so that all needs none.
	maps.Copy(next, s.byListener)
	s.byListener = next
	return next[listener]
}

func (s *security) loadStores() error {
	var served []string
	for _, l := range s.cfg.Listeners() {
		if s.cfg.Protocol(l.Name).TLS() {
			served = append(served, l.Name)
		}
	}
	if s.cfg.Bool(httpTLSKey) && s.cfg.String(httpAddressKey) != "" {
		served = append(served, config.HTTPListener)
	}
	for _, listener := range served {
		store, err := s.stores.load(listener, s.cfg.ForListener(listener))
		if err == nil {
			err = store.CanServe()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// servedStore returns what a listener of this node shows, or nil if it speaks no TLS.
func (s *security) servedStore(listener string) *certs.Store {
	if !s.cfg.Protocol(listener).TLS() {
		return nil
	}
	return s.stores.all()[listener]
}

func (s *stores) collect(out metrics.Scrape) {
	for listener, store := range s.all() {
		if expiry := store.Expiry(); !expiry.IsZero() {
			out.Int(expirySeries, expiry.Unix(), listener)
		}
	}
}

// renewStores takes up changed files until ctx ends. It says once why it does not take one.
func (n *Node) renewStores(ctx context.Context) {
	for listener, store := range n.security.stores.all() {
		if expiry := store.Expiry(); !expiry.IsZero() && expiry.Before(time.Now()) {
			n.env.Logger.Warn("a certificate has expired", zap.String("listener", listener), zap.Time("expiry", expiry))
		}
	}
	type file struct{ listener, kind string }
	complaints := map[file]string{}
	renew := func(f file, reload func() (bool, error)) {
		changed, err := reload()
		if err == nil {
			delete(complaints, f)
		} else if complaints[f] != err.Error() {
			complaints[f] = err.Error()
			n.env.Logger.Warn("keeping the old "+f.kind, zap.String("listener", f.listener), zap.Error(err))
		}
		if changed {
			n.env.Logger.Info("took up a new "+f.kind, zap.String("listener", f.listener))
		}
	}
	wait.Every(ctx, renewalInterval, func() {
		for listener, store := range n.security.stores.all() {
			renew(file{listener, "trust store"}, store.ReloadTrust)
			renew(file{listener, "key store"}, store.ReloadKeys)
		}
	})
}
