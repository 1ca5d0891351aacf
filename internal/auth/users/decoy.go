package users

import (
	"maps"
	"slices"
	"sync"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// Decoys is what a listener needs to make an unknown user look like a real one.
// Every node with the same users answers alike.
type Decoys struct {
	Image   func() *metadata.Image
	Initial Initial // the real users, until the image has had any

	mu     sync.Mutex
	secret []byte                       // stands in for the cluster's
	image  *metadata.Image              // that models are of
	models map[string][]auth.Credential // by mechanism, in the order of their names
}

// Secret returns the cluster's key for decoys. Until the image has it, a random
// one stands in: salts that anybody could compute would give the initial users away.
func (d *Decoys) Secret() []byte {
	if key := d.Image().DecoyKey(); len(key) > 0 {
		return key
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.secret == nil {
		d.secret = NewSalt()
	}
	return d.secret
}

// Sample returns the credential of some user, which pick chooses, if there is one.
func (d *Decoys) Sample(mechanism string, pick uint32) (auth.Credential, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if im := d.Image(); im != d.image {
		d.image, d.models = im, make(map[string][]auth.Credential)
		names, user := im.UserNames(), im.User
		if !im.EverHadUsers() {
			names, user = slices.Sorted(maps.Keys(d.Initial)), func(name string) metadata.Credentials { return d.Initial[name] }
		}
		for _, name := range names {
			for mechanism, credential := range user(name) {
				d.models[mechanism] = append(d.models[mechanism], credential)
			}
		}
	}
	models := d.models[mechanism]
	if len(models) == 0 {
		return auth.Credential{}, false
	}
	return models[pick%uint32(len(models))], true
}
