package node

import (
	"highwater/config"
	"highwater/internal/auth/sasl"
	"highwater/internal/auth/users"
)

// loadRealms says who may log in on each SASL listener, by the listener's name.
func loadRealms(cfg *config.Config, usersOf func(listener string) sasl.Users) (realms map[string]*sasl.Realm, err error) {
	realms = make(map[string]*sasl.Realm)
	for _, l := range cfg.Listeners() {
		if !cfg.Protocol(l.Name).SASL() {
			continue
		}
		if realms[l.Name], err = sasl.Load(cfg.ForListener(l.Name), l.Name, cfg.Mechanisms(l.Name), usersOf(l.Name)); err != nil {
			return nil, err
		}
	}
	return realms, nil
}

func (n *Node) usersOf(listener string) sasl.Users {
	return struct {
		*users.Directory
		*users.Decoys
	}{n.userDirectory(listener), &users.Decoys{Image: n.images.Image, Initial: n.users.initial}}
}
