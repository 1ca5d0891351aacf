package node

import (
	"sync"

	"highwater/config"
	"highwater/internal/auth/sasl"
)

// security is what a node's settings for TLS and SASL lead to, once the files
// that they name are read.
type security struct {
	cfg       *config.Config
	stores    stores
	passwords sync.Map               // by the listener that they log in to
	realms    map[string]*sasl.Realm // by listener; Start adds them, as they need the node's users
}

// loadSecurity comes before the node binds an address or changes a file. An
// error starts with the key at fault, and holds no secret.
func loadSecurity(cfg *config.Config) (*security, error) {
	s := &security{cfg: cfg}
	if err := s.loadStores(); err != nil {
		return nil, err
	}
	if err := s.loadCredentials(); err != nil {
		return nil, err
	}
	return s, nil
}

// Check returns what would stop a start in the key stores and logins that the settings name.
func Check(cfg *config.Config) error {
	if _, err := loadSecurity(cfg); err != nil {
		return err
	}
	if _, err := loadUsers(cfg); err != nil {
		return err
	}
	_, err := loadRealms(cfg, func(string) sasl.Users { return nil })
	return err
}
